#include "write/results/census.hpp"

#include <unordered_set>

namespace topoplan::write::results {

Census census_of(const Topology& topology, std::span<const NodeIndex> ranks, bool selected) {
  const std::vector<Node>& nodes = topology.nodes();
  Census census{.fabric = classify(topology, ranks)};
  std::unordered_set<std::string_view> hosts;
  for (const NodeIndex rank : ranks) {
    census.accelerators += is_accelerator(nodes[rank].kind) ? 1 : 0;
    hosts.insert(nodes[rank].host);
  }
  for (const Node& node : nodes) {
    if (!selected && (node.kind == NodeKind::cpu || node.kind == NodeKind::nic)) {
      hosts.insert(node.host);
    }
    census.nics += node.kind == NodeKind::nic && (node.host.empty() || hosts.contains(node.host)) ? 1 : 0;
  }
  // Devices that name no host are one box, unless others do name theirs.
  census.hosts = hosts.size() - (hosts.size() > 1 ? hosts.count("") : 0);
  return census;
}

}  // namespace topoplan::write::results
