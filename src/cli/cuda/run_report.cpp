#include "cli/cuda/run_report.hpp"

#include <fmt/ranges.h>

#include <cstdio>

#include "base/words.hpp"
#include "cli/output.hpp"
#include "topoplan/predict.hpp"

namespace topoplan::cli::cuda {
namespace {

double rate_of(Bytes size, Duration time) { return time > Duration() ? (size / time).bytes_per_second() : 0; }

double bus_rate(const GpuRunHead& head, const GpuRunRow& row) {
  return rate_of(row.size, row.ours.time) * bus_factor(head.collective, head.rank_ids.size());
}

double share_of_copy(const GpuRunRow& row) {
  const double copy = row.copy_rate.value_or(Bandwidth()).bytes_per_second();
  return copy > 0 ? rate_of(row.ours.traffic, row.ours.time) / copy : 0;
}

void write_row(JsonWriter& json, const GpuRunHead& head, const GpuRunRow& row) {
  const double memory_rate = rate_of(row.ours.traffic, row.ours.time);
  json.object({{"bytes", row.size},
               {"algorithm", row.algorithm},
               {"seconds", row.ours.time},
               {"algbw", rate_of(row.size, row.ours.time)},
               {"busbw", bus_rate(head, row)},
               {"wrong", row.ours.wrong},
               {"predicted_seconds", row.predicted_seconds},
               {"graph_nodes", row.ours.nodes},
               {"nccl_seconds", row.nccl ? std::optional(row.nccl->time) : std::nullopt},
               {"nccl_wrong", row.nccl ? std::optional(row.nccl->wrong) : std::nullopt},
               {"memory_bandwidth", row.copy_rate ? std::optional(memory_rate) : std::nullopt},
               {"copy_bandwidth", row.copy_rate}});
}

}  // namespace

void print_gpu_head(const GpuRunHead& head) {
  print_line("# {} of {} on {}, mean of {}", to_string(head.collective), head.type,
             words::counted(head.rank_ids.size(), "rank"), head.iterations);
  if (head.seating.shared) {
    print_line("# the ranks share {} ({}), so these times are not link times", words::counted(head.gpus.size(), "GPU"),
               head.gpus.front().name);
  } else {
    print_line("# ranks take their GPUs {}: {} ({})", head.seating.method, fmt::join(head.seating.gpus, " "),
               head.gpus[head.seating.gpus.front()].name);
  }
  constexpr std::string_view columns = "#{:>11} {:>17} {:>11} {:>8} {:>8} {:>7} {:>11}";
  std::string names = fmt::format(columns, "size", "algorithm", "time", "algbw", "busbw", "#wrong", "predicted");
  std::string units = fmt::format(columns, "(B)", "", "(us)", "(GB/s)", "(GB/s)", "", "(us)");
  if (head.nccl_version) {
    names += fmt::format(" {:>11} {:>8}", "NCCL " + *head.nccl_version, "speedup");
    units += fmt::format(" {:>11}", "(us)");
  } else if (head.is_on_one_gpu()) {
    names += fmt::format(" {:>11} {:>8}", "memory", "of copy");
    units += fmt::format(" {:>11} {:>8}", "(GB/s)", "(%)");
  }
  print_line(names);
  print_line(units);
}

void print_gpu_row(const GpuRunHead& head, const GpuRunRow& row) {
  const double seconds = row.ours.time.seconds();
  std::string line = fmt::format("{:>12} {:>17} {:>11.1f} {:>8.2f} {:>8.2f} {:>7} {:>11.1f}", row.size.count(),
                                 row.algorithm, seconds * 1e6, rate_of(row.size, row.ours.time) / 1e9,
                                 bus_rate(head, row) / 1e9, row.ours.wrong, row.predicted_seconds * 1e6);
  if (row.nccl) {
    const double theirs = row.nccl->time.seconds();
    line += fmt::format(" {:>11.1f} {:>8.2f}", theirs * 1e6, seconds > 0 ? theirs / seconds : 1);
  } else if (row.copy_rate) {
    line +=
        fmt::format(" {:>11.1f} {:>8.1f}", rate_of(row.ours.traffic, row.ours.time) / 1e9, 100 * share_of_copy(row));
  }
  print_line(line);
  std::fflush(stdout);
}

void print_gpu_json(const GpuRunHead& head, const std::vector<GpuRunRow>& rows) {
  print_json([&](JsonWriter& json) {
    json.object({{"collective", head.collective},
                 {"dtype", head.type},
                 {"ranks", head.rank_ids},
                 {"gpus", head.seating.gpus},
                 {"mapping", head.seating.method},
                 {"oversubscribed", head.seating.shared},
                 {"nccl_version", head.nccl_version},
                 {"results", json.each(rows, [&](const GpuRunRow& row) { write_row(json, head, row); })}});
  });
}

}  // namespace topoplan::cli::cuda
