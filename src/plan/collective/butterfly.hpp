// Allreduce by recursive doubling: in each of log2(ranks) stages, pairs of ranks swap and combine the whole vector.
// Ranks beyond a power of two hand their data to a neighbour first, and get the result from it last.
#pragma once

#include <memory>
#include <vector>

#include "plan/collective/fabric.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

/// Neighbours in `order` pair up first.
std::shared_ptr<const Pattern> make_butterfly(const Wiring& wiring, const std::vector<Rank>& order);

}  // namespace topoplan::planner::collectives
