// A bound in the caller's terms.
#pragma once

#include "plan/collective/job.hpp"
#include "plan/congestion/bound.hpp"

namespace topoplan::planner::collectives {

Limit limit_of(const Topology& topology, const Job& job, const congestion::Bound& bound, Bytes size);

}  // namespace topoplan::planner::collectives
