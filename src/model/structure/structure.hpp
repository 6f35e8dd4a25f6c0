// How a cluster is built: islands of ranks, the leaf switches that they are cabled to, and the pods that those form.
//
// An island is what is joined without the network: a host, or an NVLink domain. Its uplinks lead to leaves. Seen from
// the leaves upwards, the switches fall into planes, one level after another: first each leaf alone, then the leaves
// under common spines, and so on. The islands that planes join at one level form a pod, whose planes are its rails.
// Nothing has to be regular: any island may lack ranks or uplinks, and any switch cables. Only links that run both ways
// count. Takes O(m log m).
#pragma once

#include <optional>
#include <vector>

#include "model/structure/tiers.hpp"

namespace topoplan::inline model::inline structure {

struct Island {
  std::vector<NodeIndex> nodes;  ///< Its ranks come first.
  Rank rank_count = 0;
  std::vector<ArcIndex> uplinks;
};

struct SwitchLevel {
  std::vector<std::uint32_t> plane;  ///< Of each leaf. It never falls from one leaf to the next.
  Tier pods;                         ///< A pod holds its islands and its planes.
};

struct Structure {
  std::vector<Island> islands;
  Tier island_tier;
  std::vector<NodeIndex> leaves;
  std::vector<std::uint32_t> leaf_of;  ///< For each node, its place in `leaves`, or `absent`.
  std::vector<std::uint32_t> height;   ///< For each switch of the network, 1 for a leaf. Otherwise `absent`.
  std::vector<SwitchLevel> levels;     ///< From the leaves up. The last has one pod.

  [[nodiscard]] std::uint32_t pod_of(const SwitchLevel& level, std::uint32_t island) const {
    return level.pods.group[islands[island].nodes.front()];
  }
};

/// The islands are what links other than network links join or, where those join everything, the innermost of `tiers`.
/// Empty unless there are several, and switches join them all.
std::optional<Structure> find_structure(const Topology& topology, const Network& network,
                                        const std::vector<Tier>& tiers);

/// With the groups of this tier as the islands.
std::optional<Structure> find_structure(const Topology& topology, const Network& network, const Tier& islands);

}  // namespace topoplan::inline model::inline structure
