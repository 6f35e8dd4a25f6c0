#include "model/structure/structure.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "base/disjoint_sets.hpp"

namespace topoplan::inline model::inline structure {
namespace {

/// Joins the ends of every two-way link that is not a network link.
DisjointSets joined_without_network(const Topology& topology, const Network& network) {
  DisjointSets sets(network.node_count());
  for (const Link& link : topology.links()) {
    if (link.kind != LinkKind::network && link.status == LinkStatus::active) {
      const ArcIndex arc = network.find(network.node_for(link.from), network.node_for(link.to));
      if (arc != absent && network.twin(arc) != absent) {
        sets.join(network.arc(arc).from, network.arc(arc).to);
      }
    }
  }
  return sets;
}

void list_islands(const Network& network, Structure& structure) {
  const std::vector<std::uint32_t>& island_of = structure.island_tier.group;
  structure.islands.resize(structure.island_tier.group_count);
  std::vector<bool> listed(network.node_count());
  for (const NodeIndex rank : network.ranks()) {
    structure.islands[island_of[rank]].nodes.push_back(rank);
    ++structure.islands[island_of[rank]].rank_count;
    listed[rank] = true;
  }
  // Breadth first from the ranks, so that like islands list their nodes alike whatever those are called.
  for (Island& island : structure.islands) {
    for (std::size_t next = 0; next < island.nodes.size(); ++next) {
      const NodeIndex node = island.nodes[next];
      for (const ArcIndex arc : network.out(node)) {
        const NodeIndex far = network.arc(arc).to;
        if (network.twin(arc) == absent) {
          continue;
        }
        if (island_of[far] == absent) {
          island.uplinks.push_back(arc);
        } else if (island_of[far] == island_of[node] && !listed[far]) {
          listed[far] = true;
          island.nodes.push_back(far);
        }
      }
    }
  }
}

/// Returns the arcs between switches in batches: among the leaves, from the leaves to the spines, and so on.
std::map<std::uint32_t, std::vector<ArcIndex>> climb(const Network& network, const std::vector<bool>& is_switch,
                                                     Structure& structure) {
  std::vector<std::uint32_t>& height = structure.height;
  height.assign(network.node_count(), absent);
  for (Island& island : structure.islands) {
    std::erase_if(island.uplinks, [&](ArcIndex arc) { return !is_switch[network.arc(arc).to]; });
    for (const ArcIndex arc : island.uplinks) {
      if (std::exchange(height[network.arc(arc).to], 1) == absent) {
        structure.leaves.push_back(network.arc(arc).to);
      }
    }
  }
  std::sort(structure.leaves.begin(), structure.leaves.end());
  std::map<std::uint32_t, std::vector<ArcIndex>> batches;
  std::vector<NodeIndex> queue = structure.leaves;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex node = queue[next];
    for (const ArcIndex arc : network.out(node)) {
      const NodeIndex far = network.arc(arc).to;
      if (is_switch[far] && network.twin(arc) != absent) {
        if (height[far] == absent) {
          height[far] = height[node] + 1;
          queue.push_back(far);
        }
        batches[height[node] + height[far]].push_back(arc);
      }
    }
  }
  return batches;
}

void find_levels(const Network& network, const std::map<std::uint32_t, std::vector<ArcIndex>>& batches,
                 Structure& structure) {
  DisjointSets planes(network.node_count());
  DisjointSets pods(network.node_count());
  for (const Island& island : structure.islands) {
    for (const NodeIndex node : island.nodes) {
      pods.join(node, island.nodes.front());
    }
    for (const ArcIndex arc : island.uplinks) {
      pods.join(network.arc(arc).to, island.nodes.front());
    }
  }
  // A plane goes by its first leaf.
  const auto add_level = [&] {
    std::vector<std::uint32_t> first(network.node_count(), absent);
    std::vector<std::uint32_t> plane;
    for (const NodeIndex leaf : structure.leaves) {
      first[planes.of(leaf)] = std::min(first[planes.of(leaf)], static_cast<std::uint32_t>(plane.size()));
      plane.push_back(first[planes.of(leaf)]);
    }
    if (structure.levels.empty() || plane != structure.levels.back().plane) {
      structure.levels.push_back({std::move(plane), tier_of(network, pods)});
    }
  };
  add_level();
  for (const auto& [heights, arcs] : batches) {
    for (const ArcIndex arc : arcs) {
      planes.join(network.arc(arc).from, network.arc(arc).to);
      pods.join(network.arc(arc).from, network.arc(arc).to);
    }
    add_level();
  }
}

/// Puts the leaves of every plane side by side.
void number_leaves(const Network& network, Structure& structure) {
  std::vector<std::uint32_t> order(structure.leaves.size());
  std::iota(order.begin(), order.end(), 0);
  for (const SwitchLevel& level : structure.levels) {
    std::stable_sort(order.begin(), order.end(),
                     [&](std::uint32_t a, std::uint32_t b) { return level.plane[a] < level.plane[b]; });
  }
  for (SwitchLevel& level : structure.levels) {
    std::vector<std::uint32_t> plane(order.size());
    for (std::size_t leaf = 1; leaf < order.size(); ++leaf) {
      plane[leaf] = plane[leaf - 1] + (level.plane[order[leaf]] == level.plane[order[leaf - 1]] ? 0 : 1);
    }
    level.plane = std::move(plane);
  }
  const std::vector<NodeIndex> before = structure.leaves;
  structure.leaf_of.assign(network.node_count(), absent);
  for (std::uint32_t leaf = 0; leaf < order.size(); ++leaf) {
    structure.leaves[leaf] = before[order[leaf]];
    structure.leaf_of[structure.leaves[leaf]] = leaf;
  }
}

}  // namespace

std::optional<Structure> find_structure(const Topology& topology, const Network& network, const Tier& islands) {
  if (islands.group_count < 2) {
    return std::nullopt;
  }
  // A host without ranks could pass traffic on from NIC to NIC, but it is no part of the network.
  const auto host_of = [&](NodeIndex node) -> std::string_view {
    return topology.nodes()[network.original(node)].host;
  };
  std::optional<std::unordered_set<std::string_view>> hosts_with_ranks;
  std::vector<bool> is_switch(network.node_count());
  for (NodeIndex node = 0; node < network.node_count(); ++node) {
    if (islands.group[node] != absent || network.out(node).empty()) {
      continue;
    }
    if (!host_of(node).empty() && !hosts_with_ranks) {
      hosts_with_ranks.emplace();
      for (const NodeIndex rank : network.ranks()) {
        hosts_with_ranks->insert(host_of(rank));
      }
    }
    is_switch[node] = host_of(node).empty() || hosts_with_ranks->contains(host_of(node));
  }
  Structure structure;
  structure.island_tier = islands;
  list_islands(network, structure);
  find_levels(network, climb(network, is_switch, structure), structure);
  if (structure.levels.back().pods.group_count > 1) {
    return std::nullopt;
  }
  number_leaves(network, structure);
  return structure;
}

std::optional<Structure> find_structure(const Topology& topology, const Network& network,
                                        const std::vector<Tier>& tiers) {
  DisjointSets sets = joined_without_network(topology, network);
  if (const Tier islands = tier_of(network, sets); islands.group_count > 1) {
    return find_structure(topology, network, islands);
  }
  const auto innermost = std::find_if(tiers.begin(), tiers.end(),
                                      [&](const Tier& tier) { return tier.group_count < network.rank_count(); });
  return find_structure(topology, network, innermost == tiers.end() ? tiers.front() : *innermost);
}

}  // namespace topoplan::inline model::inline structure
