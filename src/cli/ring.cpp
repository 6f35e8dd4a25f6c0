#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

void print_rings(const Topology& topology, const Rings& rings) {
  Table facts{{"best ring", id_list(topology, rings.best.order, " ")}};
  if (rings.best.order.size() == 1) {
    facts.push_back({"busbw", "unlimited: one device sends nothing"});
    print_table(facts);
    return;
  }
  const std::size_t count = rings.side_by_side.size();
  facts.push_back({"busbw", fmt::format("{} on that ring alone, the best {}", to_string(rings.bandwidth),
                                        rings.optimal ? "possible" : "found")});
  facts.push_back({"channels", fmt::format("{} side by side at {} each, {} busbw in all, the most {}",
                                           words::counted(count, "ring"), to_string(rings.bandwidth_each),
                                           to_string(rings.bandwidth_each * static_cast<double>(count)),
                                           rings.most ? "possible" : "found")});
  std::vector<std::pair<std::vector<NodeIndex>, int>> repeats;
  for (const DeviceRing& ring : rings.side_by_side) {
    const auto same =
        std::find_if(repeats.begin(), repeats.end(), [&](const auto& seen) { return seen.first == ring.order; });
    ++(same == repeats.end() ? repeats.emplace_back(ring.order, 0) : *same).second;
  }
  const std::size_t shown = room_for(repeats.size(), 8);
  for (const auto& [order, times] : std::span(repeats).first(shown)) {
    facts.push_back({fmt::format("  {} x", times), id_list(topology, order, " ")});
  }
  print_table(facts);
  print_rest(repeats.size(), shown, "order");
}

Status run_ring(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const Rings rings = best_rings(job.topology, job.ranks);
  if (rings.relayed) {
    print_warning("in every ring that was found, some device reaches the next only through a third, which relays");
  }
  arguments.json() ? print_result(job.topology, rings) : print_rings(job.topology, rings);
  return Status::done;
}

}  // namespace

Command ring_command() {
  return {.name = "ring",
          .summary = "Find the fastest ring, and the most rings (channels) that run side by side",
          .examples = {"topoplan ring dgx1-v100", "topoplan ring dgx-h100 --nodes 4"},
          .parameters = with_topology({}),
          .run = run_ring};
}

}  // namespace topoplan::cli
