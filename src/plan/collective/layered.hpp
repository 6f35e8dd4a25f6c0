// Allgather along shortest paths over the direct links between ranks, in as many stages as the diameter. In stage d a
// rank receives the shards from d hops away, and divides them over the links by which they can come so that those
// finish together. On a torus of any shape that meets the bound. O(ranks x links).
#pragma once

#include <memory>

#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

/// With `ranks_alike`, a few stand for all in the loads, which take then O(links).
/// Throws Unsuited, here or in Pattern::add_loads.
std::shared_ptr<const Pattern> make_layered(const Network& network, bool ranks_alike);
/// In the units of Budget, where the ranks are not alike.
double layered_work(const Network& network);

}  // namespace topoplan::planner::collectives
