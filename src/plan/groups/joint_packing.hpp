// The trees and paths of several groups as one problem for the congestion solver, each group within its territory.
#pragma once

#include <span>

#include "plan/congestion/budget.hpp"
#include "plan/groups/arrangement.hpp"
#include "plan/groups/joint_bound.hpp"

namespace topoplan::planner::groups {

/// About the least work that packing these groups takes, in the units of Budget. Infinite if one is too large.
double least_packing_work(const Assignments& assignments, std::span<const std::size_t> groups);

/// Plans the slices' groups anew around the loads of the others. It may raise the bound.
Assignments pack_jointly(const Site& site, const Slicer& slicer, const std::vector<Slice>& slices,
                         Assignments assignments, JointBound& bound, congestion::Budget& budget);

}  // namespace topoplan::planner::groups
