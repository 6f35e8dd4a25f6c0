#include "write/results/plans.hpp"

#include <set>

#include "model/runtime_names.hpp"

namespace topoplan::write::results {

Named<std::string_view> parents_of(const SpanningTree& tree, const Topology& topology) {
  Named<std::string_view> parents;
  for (const SpanningTree::Member& member : tree.members) {
    if (member.parent) {
      parents.emplace_back(ids_of(topology, member.device), ids_of(topology, *member.parent));
    }
  }
  return parents;
}

Named<std::vector<std::string_view>> children_of(const SpanningTree& tree, const Topology& topology) {
  Named<std::vector<std::string_view>> children;
  for (const SpanningTree::Member& member : tree.members) {
    children.emplace_back(ids_of(topology, member.device), ids_of(topology, member.children));
  }
  return children;
}

std::vector<LaunchRank> launch_ranks_of(const Launch& launch) {
  std::vector<LaunchRank> ranks;
  for (const Launch::Rank& rank : launch.ranks()) {
    ranks.push_back({rank, launch.hosts()[rank.host].name});
  }
  return ranks;
}

std::vector<std::string_view> picked_hosts_of(const Picked& picked, const Topology& topology) {
  const auto in_slurm = slurm_names(topology);
  std::vector<std::string_view> hosts;
  std::set<std::string_view> seen;
  for (const NodeIndex device : picked.devices) {
    if (const std::string& host = topology.nodes()[device].host; !host.empty() && seen.insert(host).second) {
      hosts.push_back(in_slurm.at(host));
    }
  }
  return hosts;
}

}  // namespace topoplan::write::results
