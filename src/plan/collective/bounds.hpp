// Times that no schedule can beat, and the links that prove it. docs/internals/planner.md gives the arguments.
#pragma once

#include "plan/collective/candidate.hpp"
#include "plan/congestion/bound.hpp"

namespace topoplan::planner::collectives {

/// Exact for allgather, reduce-scatter, broadcast and reduce. For allreduce and alltoall, packing may raise it.
/// `attained` is the seconds per byte of a known plan: once a bound equals that, there is no higher one to look for.
congestion::Bound cut_bound(const Job& job, double attained = infinity);

/// The tiers of link speeds and, on a cluster, its islands and pods, which damage may keep from being such a tier.
std::vector<const Tier*> groupings_of(const Job& job);

/// The size that a bound may count on: shards that are not all of one size may be a byte short of their share.
constexpr std::uint64_t even_bytes(Collective collective, Bytes size, std::uint64_t ranks) {
  return size.count() - (has_shards(collective) ? size.count() % ranks : 0);
}

/// For each group, the seconds per byte that its own border needs, if it does not hold the root.
std::vector<double> border_times(const Job& job, const Tier& tier);

}  // namespace topoplan::planner::collectives
