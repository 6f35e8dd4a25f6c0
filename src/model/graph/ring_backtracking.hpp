// The second stage of search_rings: backtracking over orders and routes together.
#pragma once

#include "model/graph/rings.hpp"

namespace topoplan::inline model::inline graph {

/// None on a large network.
FoundRings backtrack_rings(const Network& network, const Lanes& lanes, const RingRequest& request);

}  // namespace topoplan::inline model::inline graph
