#include <fmt/format.h>

#include "collective/plan_body.hpp"

namespace topoplan {

Schedule Plan::Body::unroll(Bytes size, NodeIndex focus) const {
  const double steps = focus == absent ? timing.steps : 2 * timing.steps / job.ranks();
  if (steps > Schedule::max_steps) {
    throw Error(fmt::format("the schedule would have {:.0f} steps, and the limit is {}", steps, Schedule::max_steps));
  }
  const double extent = static_cast<double>(size.count()) * (job.collective == Collective::alltoall ? job.ranks() : 1);
  if (size > Schedule::max_size || extent >= 0x1p63) {
    throw Error(
        fmt::format("a schedule can be for at most {}, with offsets below 2^63", to_string(Schedule::max_size)));
  }
  return timing.candidate ? timing.candidate->unroll(size, timing.pieces, focus)
                          : Schedule{job.collective, size, job.root, job.fabric->network().ranks()};
}

double Plan::efficiency() const { return seconds > 0 ? limit_seconds / seconds : 1; }

Bandwidth Plan::algorithm_bandwidth() const { return seconds > 0 ? size / Duration(seconds) : Bandwidth(); }

Bandwidth Plan::bus_bandwidth() const {
  if (collective == Collective::broadcast || collective == Collective::reduce) {
    return algorithm_bandwidth();
  }
  const double others = 1 - 1 / static_cast<double>(rank_count);
  return algorithm_bandwidth() * (collective == Collective::allreduce ? 2 * others : others);
}

Schedule Plan::schedule() const {
  if (!body_) {
    throw Error("this Plan did not come from plan()");
  }
  return body_->unroll(size, absent);
}

Schedule Plan::schedule_for(std::size_t rank) const {
  if (!body_ || rank >= body_->job.ranks()) {
    throw Error(fmt::format("there is no rank {} among {}", rank, rank_count));
  }
  return body_->unroll(size, body_->job.fabric->network().ranks()[rank]);
}

Plan plan(const Topology& topology, const PlanRequest& request) {
  return Planner(topology, request).plan(request.size);
}

}  // namespace topoplan
