// A bound in the caller's terms.
#pragma once

#include "plan/collective/job.hpp"
#include "plan/congestion/bound.hpp"

namespace topoplan::planner::collectives {

/// Only the bottleneck and its reason.
Limit explained(const Topology& topology, const Network& network, const congestion::Bound& bound);
Limit limit_of(const Topology& topology, const Job& job, const congestion::Bound& bound, Bytes size);

}  // namespace topoplan::planner::collectives
