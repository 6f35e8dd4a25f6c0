#include "advise/predict/summary.hpp"

#include <algorithm>

#include "advise/predict/rates.hpp"
#include "model/structure/hosts.hpp"

namespace topoplan::advise::prediction {

Summary summarize(const Topology& topology, const std::vector<NodeIndex>& ranks) {
  if (ranks.empty()) {
    throw Error("the topology has no device to be a rank");
  }
  const Layers layers(topology, ranks);
  Summary summary{.devices = identify_devices(topology, ranks),
                  .ranks = ranks.size(),
                  .nodes = layers.nodes.groups.size(),
                  .ring_rate = infinity,
                  .exchange_rate = infinity,
                  .network_rate = infinity,
                  .network_exchange_rate = infinity};
  for (const RankGroup& node : layers.nodes.groups) {
    summary.most_in_node = std::max(summary.most_in_node, node.ranks.size());
  }
  const Hosts hosts(topology, ranks);
  for (const Host& host : hosts.of_job()) {
    summary.most_in_host = std::max(summary.most_in_host, host.ranks.size());
  }
  summary.most_in_host = std::min(summary.most_in_host, summary.most_in_node);

  limit_by_domains(layers, summary);
  limit_by_pcie(layers, summary);
  const Generation generation = summary.devices.generation;
  const std::vector<bool> has_nvls = layers.structure.has_nvls();
  summary.nvls = summary.nvls && summary.most_domains == 1 &&
                 std::ranges::all_of(ranks, [&](NodeIndex rank) { return has_nvls[rank]; }) &&
                 (generation == Generation::hopper || generation == Generation::blackwell);
  if (summary.nodes > 1) {
    summary.transport = identify_transport(topology, layers.graph, generation);
    limit_by_nics(layers, summary);
    limit_by_switches(layers, summary);
  }
  if (std::min({summary.ring_rate, summary.exchange_rate, summary.network_rate}) <= 0) {
    throw Error("some ranks reach the others only by a detour that NCCL does not take, such as over one-way links");
  }
  return summary;
}

}  // namespace topoplan::advise::prediction
