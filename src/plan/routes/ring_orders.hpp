// Families of orders for a cluster of boxes with `box` ranks each. The orders of a family leave a box by different
// ranks, so that they use different NICs, and enter the next box on the same rail.
#pragma once

#include <vector>

#include "model/graph/rings.hpp"
#include "model/structure/tiers.hpp"

namespace topoplan::planner::routing {

/// All walk a box the same way round, from starts that are `stride` apart. This suits a switch.
std::vector<Ring> orders_by_rail(const Nesting& nesting, std::size_t box, std::size_t stride);

/// Walecki's paths, no two of which share a directed link of a full mesh of even size.
std::vector<Ring> orders_by_zigzag(const Nesting& nesting, std::size_t box);

/// The first box's own rings, each cut open at another place. This suits a partial mesh.
std::vector<Ring> orders_by_inner_rings(const Network& network, const Nesting& nesting, std::size_t box);

}  // namespace topoplan::planner::routing
