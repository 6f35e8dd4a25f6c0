// A collective as weighted trees, or for alltoall paths, found by the congestion solver.
#pragma once

#include "plan/collective/bounds.hpp"
#include "plan/congestion/budget.hpp"

namespace topoplan::planner::collectives {

/// Whether the trees would fit in memory.
bool can_pack(const Job& job);
/// Roughly the work after which packing has a useful answer.
double least_packing_work(const Job& job);

/// May raise `bound`. The recipe refers to its arguments.
Recipe packing_recipe(const Job& job, congestion::Bound& bound, congestion::Budget& budget);

}  // namespace topoplan::planner::collectives
