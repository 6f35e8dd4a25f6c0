// Times that no schedule can beat, and the links that prove it. docs/planning.md gives the arguments.
#pragma once

#include "collective/candidate.hpp"
#include "congestion/bound.hpp"

namespace topoplan {

/// Exact for allgather, reduce-scatter, broadcast and reduce. For allreduce and alltoall, packing may raise it.
/// `attained` is the seconds per byte of a known plan: once a bound equals that, there is no higher one to look for.
Bound cut_bound(const Job& job, double attained = infinity);

/// For each group, the seconds per byte that its own border needs, if it does not hold the root.
std::vector<double> border_times(const Job& job, const Tier& tier);

}  // namespace topoplan
