#include <gtest/gtest.h>

#include <algorithm>

#include "support/run.hpp"

namespace topoplan::test {
namespace {

double number_at(const std::string& json, const std::string& key) {
  return std::stod(json.substr(json.find(':', json.find('"' + key + '"')) + 1));
}

TEST(PredictCommand, BusBandwidthFollowsNcclTests) {
  for (const auto& [collective, factor] :
       {std::pair{"all_reduce_perf", 2 * 15.0 / 16}, {"alltoall", 15.0 / 16}, {"reduce", 1.0}}) {
    const std::string json = run_topoplan({"predict", "dgx-h100", collective, "1GB", "--nodes", "2", "--json"}).out;
    EXPECT_NEAR(number_at(json, "busbw") * number_at(json, "seconds"), 1e9 * factor, 1) << collective;
    EXPECT_NEAR(number_at(json, "busbw_low") * number_at(json, "seconds_high"), 1e9 * factor, 1) << collective;
  }
}

TEST(PredictCommand, PrintsARowForEachSize) {
  const Outcome sweep = run_topoplan({"predict", "dgx-h100", "allreduce", "1M..8M", "--algorithm", "tree"});
  EXPECT_EQ(std::count(sweep.out.begin(), sweep.out.end(), '\n'), 5);
  EXPECT_TRUE(mentions(sweep.out, "8388608"));
  EXPECT_TRUE(mentions(sweep.out, "Tree/"));
  EXPECT_FALSE(mentions(sweep.out, "Ring/"));
}

TEST(PredictCommand, DamageGivesWhatTheSmallerMachineWould) {
  const auto seconds_with = [](const std::string& option, const std::string& value) {
    return number_at(run_topoplan({"predict", "mi300x", "allreduce", "1G", option, value, "--json"}).out, "seconds");
  };
  EXPECT_EQ(seconds_with("--without", "gpu7"), seconds_with("--devices", "0-6"));
  EXPECT_GT(seconds_with("--slow", "gpu0:gpu1=10%"), seconds_with("--devices", "0-7"));
  EXPECT_TRUE(
      refused(run_topoplan({"predict", "dgx-h100", "allreduce", "1G", "--devices", "0", "--without", "gpu0"}), "rank"));
}

TEST(PredictCommand, JsonWarnsOfWhatTheTopologyAssumes) {
  EXPECT_TRUE(mentions(run_topoplan({"predict", "trn1.32xlarge", "allreduce", "1G", "--json"}).out, "assumed"));
}

TEST(PredictCommand, SaysWhenItIsUnfitted) {
  EXPECT_TRUE(mentions(run_topoplan({"predict", "trn1.32xlarge", "allreduce", "1G"}).err, "not fitted"));
  EXPECT_EQ(run_topoplan({"predict", "dgx-a100", "allreduce", "1G"}).err, "");
}

TEST(PredictCommand, RefusesWhatNcclDoesNotOffer) {
  EXPECT_TRUE(refused(run_topoplan({"predict", "dgx-a100", "allreduce", "1G", "--algorithm", "nvls_tree"}),
                      "does not offer NVLSTree"));
  EXPECT_TRUE(refused(run_topoplan({"predict", "dgx-a100", "allreduce", "1G", "--protocol", "LL64"}), "--protocol"));
}

}  // namespace
}  // namespace topoplan::test
