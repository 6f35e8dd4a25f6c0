#include "topoplan/predict.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/damage_arguments.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/sizes.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

struct SizedPrediction : Prediction {
  Bytes size;

  [[nodiscard]] std::string method() const {
    return algorithm && protocol ? fmt::format("{}/{}", to_string(*algorithm), to_string(*protocol)) : "-";
  }
};

void print_prediction(const SizedPrediction& row) {
  print_line("time        {} (likely {} to {})", to_string(row.time), to_string(row.low), to_string(row.high));
  print_line("algbw       {}", to_string(row.algbw));
  print_line("busbw       {} (likely {} to {})", to_string(row.busbw),
             to_string(write::results::busbw_at(row, row.high)), to_string(write::results::busbw_at(row, row.low)));
  if (row.algorithm) {
    print_line("algorithm   {}", row.method());
  }
  print_line("limited by  {}", to_string(row.limit));
}

/// In nccl-tests' units, to be read beside its output.
void print_predictions(const std::vector<SizedPrediction>& rows) {
  constexpr std::string_view columns = "{:>12} {:>11} {:>21} {:>11} {:>11}  {:<16} {}";
  print_line(columns, "size (B)", "time (us)", "likely (us)", "algbw GB/s", "busbw GB/s", "algorithm", "limited by");
  const auto micro = [](Duration time) { return fmt::format("{:.1f}", time.seconds() * 1e6); };
  const auto giga = [](Bandwidth rate) { return fmt::format("{:.2f}", rate.bytes_per_second() / 1e9); };
  for (const SizedPrediction& row : rows) {
    print_line(columns, row.size.count(), micro(row.time), micro(row.low) + " to " + micro(row.high), giga(row.algbw),
               giga(row.busbw), row.method(), to_string(row.limit));
  }
}

Predictor predictor_for(const Job& job, const Damage& damage) {
  if (damage.without.empty() && damage.slowed.empty()) {
    return Predictor(job.topology, job.ranks);
  }
  std::vector<NodeIndex> ranks = surviving(job.topology, job.ranks, damage);
  if (ranks.empty()) {
    throw Error("--without leaves no rank");
  }
  return Predictor(damaged(job.topology, damage), std::move(ranks));
}

Status run_predict(const Arguments& arguments) {
  const Collective collective = parse_collective(arguments.text("COLLECTIVE"));
  const std::vector<Bytes> sizes = *arguments.find("SIZE", parse_sizes);
  const PredictOptions options{.algorithm = arguments.find("--algorithm", parse_nccl_algorithm),
                               .protocol = arguments.find("--protocol", parse_nccl_protocol),
                               .launch = arguments.find("--launch", parse_launch_style).value_or(LaunchStyle::per_gpu)};
  const Job job = load_job(arguments);
  const Predictor predictor = predictor_for(job, damage_of(arguments, job.topology));
  std::vector<std::string> warnings = job.topology.warnings();
  warnings.insert(warnings.end(), predictor.warnings().begin(), predictor.warnings().end());
  std::vector<SizedPrediction> rows;
  for (const Bytes size : sizes) {
    rows.push_back({predictor.predict(collective, size, options), size});
  }
  for (const std::string& warning : predictor.warnings()) {
    print_note(warning);
  }
  if ((options.algorithm || options.protocol) && !rows.front().algorithm) {
    print_warning("--algorithm and --protocol have no effect on alltoall or on one rank");
  }
  if (arguments.json()) {
    print_each_size("predictions", rows, [&](JsonWriter& json, const SizedPrediction& row) {
      write_result<Prediction>(json, job.topology, row,
                               {{"collective", collective},
                                {"bytes", row.size},
                                {"ranks", predictor.rank_count()},
                                {"fitted", predictor.fitted()},
                                {"warnings", warnings}});
    });
  } else {
    rows.size() == 1 ? print_prediction(rows.front()) : print_predictions(rows);
  }
  return Status::done;
}

}  // namespace

Command predict_command() {
  return {
      .name = "predict",
      .summary = "Say what nccl-tests should print on this hardware",
      .examples = {"topoplan predict dgx-h100 allreduce 1GiB", "topoplan predict topo.txt allgather 8..8G --nodes 4",
                   "topoplan predict dgx-a100 allreduce 8..128M --launch one-thread"},
      .parameters = with_topology({
          {"COLLECTIVE", "allreduce, allgather, reducescatter, broadcast, reduce or alltoall"},
          {"SIZE", "As in nccl-tests' size column, such as 1GiB, or a range such as 8..8G"},
          {"--algorithm", "As if forced by NCCL_ALGO: Tree, Ring, NVLS, NVLSTree or PAT", "NAME"},
          {"--protocol", "As if forced by NCCL_PROTO: LL, LL128 or Simple", "NAME"},
          {"--launch", "per-gpu (the default) or, where one thread drives all GPUs (-g 8), one-thread", "STYLE"},
          without_parameter(),
          slow_parameter(),
      }),
      .run = run_predict};
}

}  // namespace topoplan::cli
