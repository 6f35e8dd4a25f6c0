#include "cli/cuda/run_report.hpp"

#include <fmt/ranges.h>

#include "base/words.hpp"
#include "cli/backend_commands.hpp"
#include "cli/output.hpp"

namespace topoplan::cli::cuda {
namespace {

TimedRun timed(const GpuRunHead& head, const GpuRunRow& row) {
  return {
      row.size,      row.algorithm, bus_factor(head.collective, head.rank_ids.size()), Duration(row.predicted_seconds),
      row.ours.time, row.ours.wrong};
}

Bandwidth memory_rate(const GpuRunRow& row) {
  return row.ours.time > Duration() ? row.ours.traffic / row.ours.time : Bandwidth();
}

void write_row(JsonWriter& json, const GpuRunHead& head, const GpuRunRow& row) {
  write_timed_run(json, timed(head, row),
                  {{"graph_nodes", row.ours.nodes},
                   {"nccl_seconds", row.nccl ? std::optional(row.nccl->time) : std::nullopt},
                   {"nccl_wrong", row.nccl ? std::optional(row.nccl->wrong) : std::nullopt},
                   {"memory_bandwidth", row.copy_rate ? std::optional(memory_rate(row)) : std::nullopt},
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
    print_line("# ranks are matched to GPUs {}: {} ({})", head.seating.method, fmt::join(head.seating.gpus, " "),
               head.gpus[head.seating.gpus.front()].name);
  }
  if (head.nccl_version) {
    print_run_head({"NCCL " + *head.nccl_version, "speedup"}, {"(us)"});
  } else {
    head.is_on_one_gpu() ? print_run_head({"memory", "of copy"}, {"(GB/s)", "(%)"}) : print_run_head({}, {});
  }
}

void print_gpu_row(const GpuRunHead& head, const GpuRunRow& row) {
  TableRow more;
  if (row.nccl) {
    more = beside_rival(timed(head, row), row.nccl->time);
  } else if (row.copy_rate) {
    const double copy = row.copy_rate->bytes_per_second();
    more = {in_gigabytes(memory_rate(row), 1),
            fmt::format("{:.1f}", copy > 0 ? 100 * memory_rate(row).bytes_per_second() / copy : 0)};
  }
  print_run_row(timed(head, row), more);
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
