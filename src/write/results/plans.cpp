#include "write/results/plans.hpp"

#include "model/runtime_names.hpp"
#include "model/structure/hosts.hpp"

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
  const Hosts hosts(topology, picked.devices);
  std::vector<std::string_view> names;
  for (const Host& host : hosts.of_job()) {
    if (!host.name.empty()) {
      names.push_back(in_slurm.at(host.name));
    }
  }
  return names;
}

}  // namespace topoplan::write::results
