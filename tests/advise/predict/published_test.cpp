// Holds the compiled constants against the published sweeps of machines that a preset describes. These were in the fit,
// so this catches a model that has drifted from its constants; `./dev bench prediction` measures the error.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>

#include "base/words.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "topoplan/predict.hpp"

namespace topoplan {
namespace {

/// Sorted.
std::vector<double> published_errors(std::string_view sweep_prefix, const Topology& box) {
  std::ifstream file(TOPOPLAN_SHARED_DIR "/data/nccl-tests/measured.csv");
  std::map<std::string, Predictor> predictors;
  std::vector<double> errors;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(sweep_prefix)) {
      const auto views = words::split(line, ',');
      const std::vector<std::string> cells(views.begin(), views.end());
      if (!predictors.contains(cells[0])) {
        const Topology topology = replicate(box, std::stoul(cells[4]));
        predictors.try_emplace(cells[0], topology, select_ranks(topology, {.devices_per_node = std::stoi(cells[3])}));
      }
      // An earlier column may hold a comma.
      const auto last = cells.rbegin();
      const Prediction predicted = predictors.at(cells[0]).predict(parse_collective(last[3]), parse_bytes(last[2]));
      errors.push_back(std::abs(predicted.time.seconds() * 1e6 / std::stod(last[1]) - 1));
    }
  }
  std::sort(errors.begin(), errors.end());
  return errors;
}

TEST(PredictPublished, MedianErrorIsWithinTheTargets) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  for (const auto& [sweeps, preset, target] : {std::tuple{"aic_a100", "dgx-a100", 0.12},
                                               {"aic_h100", "dgx-h100", 0.12},
                                               {"aic_b200", "dgx-b200", 0.12},
                                               {"alps_1n", "gh200-quad", 0.12},
                                               {"alps_32n", "gh200-quad", 0.2},
                                               {"oci_a100_2n", "dgx-a100", 0.2},
                                               {"gb300oci_16n", "gb200-nvl72", 0.2}}) {
    const std::vector<double> errors = published_errors(sweeps, load(preset));
    ASSERT_FALSE(errors.empty()) << sweeps;
    EXPECT_LT(errors[errors.size() / 2], target) << sweeps;
  }
}

}  // namespace
}  // namespace topoplan
