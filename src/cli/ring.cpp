#include "cli/commands.hpp"
#include "cli/node_ids.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

void print_rings(const Topology& topology, const Rings& rings) {
  print_line("order      {}", id_list(topology, rings.best.order, " "));
  if (rings.best.order.size() == 1) {
    print_line("bandwidth  unlimited: one device sends nothing");
    return;
  }
  print_line("bandwidth  {}, the best {}", to_string(rings.bandwidth), rings.optimal ? "possible" : "found");
  const std::size_t count = rings.side_by_side.size();
  print_line("rings      {} side by side at {} each, {} in all, the most {}", count, to_string(rings.bandwidth_each),
             to_string(rings.bandwidth_each * static_cast<double>(count)), rings.most ? "possible" : "found");
  std::vector<std::pair<std::vector<NodeIndex>, int>> repeats;
  for (const DeviceRing& ring : rings.side_by_side) {
    const auto same =
        std::find_if(repeats.begin(), repeats.end(), [&](const auto& seen) { return seen.first == ring.order; });
    ++(same == repeats.end() ? repeats.emplace_back(ring.order, 0) : *same).second;
  }
  for (const auto& [order, times] : repeats) {
    print_line("{:>7} x  {}", times, id_list(topology, order, " "));
  }
}

Status run_ring(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const Rings rings = best_rings(job.topology, job.ranks);
  if (rings.relayed) {
    print_warning("no ring was found in which each device reaches the next by itself, so some devices relay");
  }
  arguments.json() ? print_result(job.topology, rings) : print_rings(job.topology, rings);
  return Status::done;
}

}  // namespace

Command ring_command() {
  return {.name = "ring",
          .summary = "Find the fastest ring, and the most rings that run side by side",
          .examples = {"topoplan ring dgx1-v100", "topoplan ring dgx-h100 --nodes 4"},
          .parameters = with_topology({}),
          .run = run_ring};
}

}  // namespace topoplan::cli
