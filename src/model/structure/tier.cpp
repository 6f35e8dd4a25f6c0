#include "model/structure/tier.hpp"

#include <unordered_map>

namespace topoplan::inline model::inline structure {

std::vector<Nodes> Tier::members() const {
  std::vector<Nodes> groups(group_count);
  for (NodeIndex node = 0; node < group.size(); ++node) {
    if (group[node] != absent) {
      groups[group[node]].push_back(node);
    }
  }
  return groups;
}

std::vector<Nodes> grouped_by(std::span<const NodeIndex> nodes, const std::function<std::uint32_t(NodeIndex)>& key_of) {
  std::vector<Nodes> groups;
  std::unordered_map<std::uint32_t, std::size_t> places;
  for (const NodeIndex node : nodes) {
    const auto [place, is_new] = places.try_emplace(key_of(node), groups.size());
    (is_new ? groups.emplace_back() : groups[place->second]).push_back(node);
  }
  return groups;
}

Tier tier_of(DisjointSets& sets, std::size_t node_count, std::span<const NodeIndex> ranks) {
  Tier tier{std::vector(node_count, absent)};
  for (const NodeIndex rank : ranks) {
    std::uint32_t& number = tier.group[sets.of(rank)];
    number = number == absent ? tier.group_count++ : number;
  }
  for (NodeIndex node = 0; node < node_count; ++node) {
    tier.group[node] = tier.group[sets.of(node)];
  }
  return tier;
}

Tier tier_of(const Topology& topology, const std::function<bool(const Link&)>& chosen,
             std::span<const NodeIndex> ranks) {
  DisjointSets sets(topology.nodes().size());
  for (const Link& link : topology.links()) {
    if (chosen(link)) {
      sets.join(link.from, link.to);
    }
  }
  return tier_of(sets, topology.nodes().size(), ranks);
}

}  // namespace topoplan::inline model::inline structure
