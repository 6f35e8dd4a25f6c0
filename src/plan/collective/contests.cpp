#include "plan/collective/contests.hpp"

#include <algorithm>
#include <set>

namespace topoplan::planner::collectives {

Contests::Contests(const Topology& topology, PlanRequest request)
    : request_(std::move(request)),
      job_(job_of(topology, request_)),
      expectation_(topology, request_, original_ranks(job_.fabric->network())) {
  if (job_.ranks() < 2) {
    return;
  }
  if (!request_.ideal && expectation_.profile() == Profile::gpu) {
    scale_up_job_ = without_side_paths(topology, job_);
  }
  if (scale_up_job_) {
    request_.time_limit = Duration(request_.time_limit.seconds() / 2);
    try {
      scale_up_.emplace(topology, request_, *scale_up_job_, expectation_);
    } catch (const UnsuitedRequest&) {
      scale_up_job_.reset();  // The algorithm that was asked for needs the side paths.
    }
  }
  whole_.emplace(topology, request_, job_, expectation_);
}

Duration Contests::time_spent() const {
  return Duration((whole_ ? whole_->time_spent().seconds() : 0) + (scale_up_ ? scale_up_->time_spent().seconds() : 0));
}

Ranking Contests::rank(Bytes size, bool simulate) {
  if (!whole_ || size == Bytes()) {
    return {{Timing{.simulated = true}}};
  }
  if (!scale_up_) {
    return whole_->rank(size, {simulate});
  }
  Ranking ranking = scale_up_->rank(size, {simulate});
  const Ranking wider = whole_->rank(size, {simulate, ranking.timings.front().expected});
  ranking.bound = wider.bound;
  ranking.timings.insert(ranking.timings.end(), wider.timings.begin(), wider.timings.end());
  std::ranges::stable_sort(ranking.timings, {}, &Timing::expected);
  return ranking;
}

Timed timed(const Timing& timing) {
  if (!timing.candidate) {
    return {"none", "nothing has to move", 0, true};
  }
  return {timing.candidate->algorithm(), timing.candidate->description(), timing.seconds, timing.simulated,
          timing.expected};
}

std::vector<Timed> alternatives_to(const Timing& best, const std::vector<Timing>& timings) {
  std::vector<Timed> others;
  std::set<std::string> listed{timed(best).algorithm};
  for (const Timing& timing : timings) {
    if (Timed other = timed(timing); listed.insert(other.algorithm).second) {
      others.push_back(std::move(other));
    }
  }
  return others;
}

}  // namespace topoplan::planner::collectives
