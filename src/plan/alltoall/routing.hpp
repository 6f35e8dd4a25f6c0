// From pairs of ranks to routes that load the busiest link as little as can be.
#pragma once

#include <optional>

#include "plan/alltoall/flows.hpp"
#include "plan/congestion/bound.hpp"
#include "topoplan/transfers.hpp"

namespace topoplan::planner::uneven {

/// Puts each pair whole on a shortest route, and of equal ones on the least loaded. Pairs of one sender are neighbours,
/// and `bound` is their border_bound. Throws Error if a receiver is out of reach.
Flows shortest_routes(const Topology& topology, const Network& network, std::span<const TransferRequest> pairs,
                      double bound);

/// Moves bytes off the busiest links, and may raise the bound. Nothing if it finds no better routing.
std::optional<Flows> balance(const Flows& flows, congestion::Bound& bound);

}  // namespace topoplan::planner::uneven
