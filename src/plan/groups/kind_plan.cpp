#include "plan/groups/kind_plan.hpp"

#include <utility>

#include "plan/collective/bounds.hpp"
#include "plan/collective/contests.hpp"
#include "plan/congestion/thresholds.hpp"
#include "plan/groups/tuning.hpp"

namespace topoplan::planner::groups {

KindPlan::KindPlan(collectives::Job planned, collectives::Timing chosen, const collectives::Expectation& runtime,
                   Bytes bytes)
    : job(std::move(planned)),
      timing(std::move(chosen)),
      expectation(runtime),
      size(bytes),
      loads(job.fabric->network().arcs().size()),
      load_seconds(timing.candidate->busiest().seconds_per_byte() * static_cast<double>(size.count())) {
  // The candidate may have been made without the side paths.
  const Network& used = timing.candidate->job().fabric->network();
  ArcIndex index = 0;
  for (const double share : timing.candidate->loads()) {
    const Arc& arc = used.arc(index++);
    loads[job.fabric->network().find(arc.from, arc.to)] = share * static_cast<double>(size.count());
  }
}

double KindPlan::expected_seconds(std::span<const double> busy) const {
  collectives::Usage usage = timing.candidate->usage();
  usage.scale_up = usage.host = usage.network = 0;
  for (ArcIndex arc = 0; arc < busy.size(); ++arc) {
    usage.include(job.layers->of(job.fabric->network().arc(arc)), busy[arc] / static_cast<double>(size.count()));
  }
  return expectation.seconds(timing, size, expectation.demand(*timing.candidate, size, usage));
}

KindPlan plan_by_contest(const Topology& slice, const PlanRequest& request, Effort effort) {
  collectives::Contests contests(slice, request);
  const collectives::Ranking ranking = contests.rank(request.size, effort == Effort::simulation);
  const collectives::Timing& best = collectives::choose(ranking.timings, request);
  KindPlan plan(contests.job(), best, contests.expectation(), request.size);
  plan.bound = *ranking.bound;
  plan.bound.seconds_per_byte *=
      static_cast<double>(collectives::even_bytes(request.collective, request.size, request.ranks.size()));
  plan.alternatives = collectives::alternatives_to(best, ranking.timings);
  plan.cut_short = ranking.cut_short;
  plan.time_spent = contests.time_spent();
  return plan;
}

KindPlan plan_by_recipe(const Topology& slice, const PlanRequest& request, const collectives::Job& job,
                        const collectives::Recipe& recipe, Effort effort) {
  collectives::Candidate::Scratch scratch;
  const auto candidate =
      std::make_shared<const collectives::Candidate>(job, recipe, scratch, collectives::Candidate::Allowance());
  const collectives::Expectation expectation(slice, request, request.ranks);
  const collectives::Conditions conditions{.topology = slice,
                                           .expectation = expectation,
                                           .ranks = job.ranks(),
                                           .size = request.size,
                                           .message_cost = request.message_cost,
                                           .whole_schedule = request.whole_schedule,
                                           .ideal = request.ideal,
                                           .simulated_steps = thresholds::most_simulated,
                                           .simulate = effort == Effort::simulation};
  collectives::Timing timing =
      collectives::time_candidates({collectives::estimate_timing(candidate, conditions)}, conditions).front();
  // At nominal rates one long step holds its link, and another group's pipeline runs dry meanwhile.
  while (request.ideal && timing.pieces < tuning::interleaved_pieces &&
         candidate->steps(2 * timing.pieces) * request.message_cost.seconds() < tuning::least_gain * timing.seconds) {
    timing.pieces *= 2;
    timing.steps = candidate->steps(timing.pieces);
  }
  return {job, timing, expectation, request.size};
}

}  // namespace topoplan::planner::groups
