#include "model/structure/cluster_structure.hpp"

#include <algorithm>

namespace topoplan::inline model::inline structure {
namespace {

/// Lists each island's nodes, with every arc that leaves it for no other as an uplink. Returns the islands less the
/// nodes that their ranks do not reach both ways.
Tier list_islands(const Network& network, const Tier& tier, std::vector<Island>& islands) {
  Tier listed{std::vector(network.node_count(), absent), tier.group_count};
  const auto add = [&](NodeIndex node) { islands[listed.group[node] = tier.group[node]].nodes.push_back(node); };
  std::ranges::for_each(network.ranks(), add);
  // Breadth first from the ranks, so that like islands list their nodes alike whatever those are called.
  for (Island& island : islands) {
    island.rank_count = static_cast<Rank>(island.nodes.size());
    for (std::size_t next = 0; next < island.nodes.size(); ++next) {
      const NodeIndex node = island.nodes[next];
      for (const ArcIndex arc : network.out(node)) {
        const NodeIndex far = network.arc(arc).to;
        if (network.twin(arc) == absent) {
          continue;
        }
        if (tier.group[far] == absent) {
          island.uplinks.push_back(arc);
        } else if (tier.group[far] == tier.group[node] && listed.group[far] == absent) {
          add(far);
        }
      }
    }
  }
  return listed;
}

}  // namespace

std::optional<ClusterStructure> find_structure(const Topology& topology, const Network& network,
                                               const std::vector<Tier>& tiers) {
  const Structure structure(topology, network);
  Tier tier = structure.islands();
  if (tier.group_count < 2) {
    const auto innermost =
        std::ranges::find_if(tiers, [&](const Tier& each) { return each.group_count < network.rank_count(); });
    tier = innermost == tiers.end() ? tiers.front() : *innermost;
  }
  if (tier.group_count < 2) {
    return std::nullopt;
  }
  std::vector<Island> islands(tier.group_count);
  Switches switches = structure.switches_above(list_islands(network, tier, islands));
  if (switches.levels.back().pods.group_count > 1) {
    return std::nullopt;
  }
  for (Island& island : islands) {
    std::erase_if(island.uplinks, [&](ArcIndex arc) { return switches.leaf_of[network.arc(arc).to] == absent; });
  }
  return ClusterStructure{std::move(switches), std::move(tier), std::move(islands)};
}

}  // namespace topoplan::inline model::inline structure
