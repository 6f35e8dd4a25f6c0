// The one ring that runs fastest with all its hops sending at once.
#pragma once

#include <vector>

#include "plan/routes/ring_lanes.hpp"

namespace topoplan::planner::routing {

struct FastestRing {
  LaidRing ring{};
  double rate = 0;  ///< Zero if none was found.
  bool optimal = false;
};

/// `orders` are the ones to try where there are too many ranks to consider all.
FastestRing fastest_ring(RingLayer& layer, const std::vector<double>& capacities, std::vector<Ring> orders);

}  // namespace topoplan::planner::routing
