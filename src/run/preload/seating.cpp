#include "run/preload/seating.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "run/preload/call.hpp"
#include "run/preload/resize.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::run::preload {

double ClassPlan::predicted(Bytes other) const {
  return seconds + load_seconds * (static_cast<double>(other.count()) / static_cast<double>(size.count()) - 1);
}

Seating::Seating(Placement placement, int rank, bool always)
    : placement_(std::move(placement)), rival_(placement_), rank_(rank), always_(always) {}

double Seating::planning_seconds() const {
  // The planner soon fills the tenth of a second that it is always allowed, and past that grows with the links.
  return std::min(0.1, 2.5e-3 * static_cast<double>(placement_.ranks.size())) +
         1e-5 * static_cast<double>(placement_.topology.links().size());
}

std::shared_ptr<const ClassPlan> Seating::plan_for(const CallClass& kind) {
  const std::lock_guard lock(mutex_);
  Known& known = known_[kind];
  if (!known.plan) {
    known.plan = std::make_shared<const ClassPlan>(make_plan(kind));
    known.standing = known.plan->untried;
  }
  return known.plan;
}

Standing Seating::standing(const CallClass& kind) {
  const std::lock_guard lock(mutex_);
  return known_.at(kind).standing;
}

void Seating::remember(const CallClass& kind, const Standing& standing) {
  const std::lock_guard lock(mutex_);
  known_.at(kind).standing = standing;
}

ClassPlan Seating::make_plan(const CallClass& kind) const {
  const std::uint64_t grain = widest_element * placement_.ranks.size();
  ClassPlan made{.size = Bytes((kind.least.count() + grain - 1) / grain * grain)};
  const bool reduction = reduces(kind.collective);
  // A reduction gets no trial, and MPI picks its algorithm by size and not by the network, so it may pick the worse.
  const double rival = std::max(rival_.seconds(kind.collective, made.size, kind.root),
                                reduction ? rival_.halving_seconds(kind.collective, made.size) : 0);
  try {
    const Plan best = plan(placement_.topology, {.collective = kind.collective,
                                                 .size = made.size,
                                                 .ranks = placement_.ranks,
                                                 .root = static_cast<std::size_t>(kind.root),
                                                 .aggregation = false,
                                                 .time_limit = Duration(std::min(1.0, rival)),
                                                 .profile = Profile::mpi});
    made.seconds = best.expected_seconds;
    made.load_seconds = std::min(rival_.expected(best.load_seconds, 0), best.expected_seconds);
    // No MPI runs an alltoall round a ring, so beating one shows nothing.
    const bool favourite = kind.collective != Collective::alltoall &&
                           (best.expected_seconds + rival_.vote_seconds()) * expected_gain < rival;
    // The order of a sum shows in its last bits, so the clock has a say only once it contradicts the topology.
    const Trial trial = always_ || reduction
                            ? Trial::decided(always_ || favourite)
                            : Trial::open(favourite, best.expected_seconds / static_cast<double>(made.size.count()));
    made.untried = {.trial = trial, .audited = always_ || !reduction, .probed = always_};
    if (trial.use_plan() || trial.is_open()) {
      made.share = best.schedule_for(rank_);
    }
    made.verdict = fmt::format("{}: topoplan's {} should take {}, and MPI's usual algorithms {}",
                               trial.is_open()    ? "to be timed against MPI"
                               : trial.use_plan() ? "runs topoplan's plan"
                                                  : "left to MPI",
                               best.algorithm, to_string(Duration(best.expected_seconds)), to_string(Duration(rival)));
    made.fingerprint =
        static_cast<std::int64_t>((std::bit_cast<std::uint64_t>(best.expected_seconds) + best.steps) / 2) + 1;
  } catch (const std::exception& error) {
    made.verdict = fmt::format("left to MPI: {}", error.what());
  }
  return made;
}

}  // namespace topoplan::run::preload
