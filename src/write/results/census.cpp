#include "write/results/census.hpp"

#include <algorithm>

#include "model/structure/hosts.hpp"

namespace topoplan::write::results {

Census census_of(const Topology& topology, std::span<const NodeIndex> ranks, bool selected) {
  const std::vector<Node>& nodes = topology.nodes();
  Census census{.fabric = classify(topology, ranks)};
  const Hosts hosts(topology, ranks);
  census.accelerators = std::ranges::count_if(ranks, [&](NodeIndex rank) { return is_accelerator(nodes[rank].kind); });
  census.hosts = selected ? hosts.of_job().size() : hosts.count();
  for (const Host& host : hosts.all()) {
    census.nics += !selected || host.name.empty() || !host.ranks.empty() ? host.nics.size() : 0;
  }
  return census;
}

}  // namespace topoplan::write::results
