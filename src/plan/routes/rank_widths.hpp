// Widest routes from one rank to all. O(m log m).
#pragma once

#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::planner::routing {

/// By rank: zero where there is no route, and infinite for the source. With `relays`, routes may pass any rank.
std::vector<double> rank_widths(const Network& network, Rank source, bool relays);

/// The width at which `source` reaches every rank, with relays.
double spanning_width(const Network& network, Rank source);

}  // namespace topoplan::planner::routing
