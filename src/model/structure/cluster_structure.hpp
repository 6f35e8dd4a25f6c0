// The structure of a cluster as the planner works with it: in its network's numbers, with the arcs out of each island.
#pragma once

#include <optional>

#include "model/structure/structure.hpp"
#include "model/structure/tiers.hpp"

namespace topoplan::inline model::inline structure {

struct Island {
  Nodes nodes;  ///< Its ranks come first.
  Rank rank_count = 0;
  std::vector<ArcIndex> uplinks;
};

/// The last level has one pod.
struct ClusterStructure : Switches {
  Tier island_tier;
  std::vector<Island> islands;

  [[nodiscard]] std::uint32_t pod_of(const SwitchLevel& level, std::uint32_t island) const {
    return level.pods.group[islands[island].nodes.front()];
  }
};

/// Where all ranks are in one island, the innermost of `tiers` stands in for the islands. Empty unless there are
/// several, and switches join them all.
std::optional<ClusterStructure> find_structure(const Topology& topology, const Network& network,
                                               const std::vector<Tier>& tiers);

}  // namespace topoplan::inline model::inline structure
