// Allgather and alltoall on any connected fabric, however large and irregular.
//
// Some ranks are hubs: all of them, unless that would take too long. Each rank sends its data to the nearest hub, which
// passes it down a tree of cheap paths. Links grow dearer as the trees load them. O(hubs x m log n).
#pragma once

#include <memory>

#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

std::uint32_t hub_count(const Network& network);

std::shared_ptr<const Pattern> make_hub_trees(const Network& network, bool alltoall);

}  // namespace topoplan::planner::collectives
