// Backtracking over orders and routes together, for what the constructions miss on a small network.
#pragma once

#include <vector>

#include "plan/routes/ring_lanes.hpp"

namespace topoplan::planner::routing {

struct FoundRings {
  std::vector<LaidRing> rings;
  bool exhausted = false;  ///< Every possibility was tried, so no more fit.
};

/// The most rings, up to `wanted`, that a fixed amount of work fits into the lanes. None on a large network.
FoundRings search_rings(const RingLayer& layer, const Lanes& lanes, std::size_t wanted);

}  // namespace topoplan::planner::routing
