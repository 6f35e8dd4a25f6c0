// What a Plan keeps in order to unroll itself.
#pragma once

#include "plan/collective/choice.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::planner::collectives {

/// Unless `share` is empty, only the steps of the ranks at those places. Throws Error if they would be too many.
Schedule unroll(const Job& job, const Timing& timing, Bytes size, const std::vector<std::size_t>& share);

/// Of the arcs that carry anything, each times `scale`.
std::vector<LinkLoad> link_loads(const Network& network, std::span<const double> by_arc, double scale);

}  // namespace topoplan::planner::collectives

namespace topoplan {

struct Plan::Body {
  planner::collectives::Job job;
  planner::collectives::Timing timing;  ///< Without a candidate if there is nothing to do.
};

}  // namespace topoplan
