#include "plan/collective/contest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "plan/collective/constructions.hpp"
#include "plan/collective/packing.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {

void Contest::Round::add(const std::shared_ptr<const Candidate>& candidate) {
  built.push_back(conditions ? estimate_timing(candidate, *conditions) : Timing{candidate, 1, infinity});
  if (conditions) {
    // How long to go on depends on the distance from the limit, which is at nominal rates too.
    Conditions nominal = *conditions;
    nominal.ideal = true;
    fastest = std::min(fastest, (conditions->ideal ? built.back() : estimate_timing(candidate, nominal)).seconds);
    best_rating = std::min(best_rating, conditions->rating(built.back()));
  }
  least_load = std::min(least_load, candidate->busiest().seconds_per_byte());
}

Contest::Contest(const Topology& topology, const PlanRequest& request, const Job& job, const Expectation& expectation)
    : topology_(topology), request_(request), job_(job), expectation_(expectation) {
  const bool side_paths = request.ideal || expectation.profile() == Profile::mpi;
  for (Recipe& recipe : cluster_recipes(job, request.time_limit, side_paths)) {
    Entry& entry = cluster_entries_.emplace_back(Entry{std::move(recipe)});
    lead_ = lead_ || !asked_for(entry.recipe) ? lead_ : build(entry);
  }
  Round first;
  if (lead_) {
    first.add(lead_);
    first.spent = lead_->work();
  } else {
    build_constructions(first);
  }
  const double load = first.least_load;
  const bool settles = lead_ && job.ranks() > thresholds::pruning_ranks;
  packed_bound_ = bound_ = cut_bound(job, load * (settles ? 1 - thresholds::bound_tolerance : 1));

  // Packing has little to add to a cluster's plan that loads the links well, unless that cuts its blocks finely.
  packing_ratio_ = lead_ && !finely_cut(*lead_) ? load / bound_.seconds_per_byte : infinity;
  const Duration time =
      std::max(patience(packing_ratio_, request.time_limit), Duration(thresholds::quick_packing_time));
  packing_budget_ = congestion::Budget(std::min(request.time_limit, time), request.progress);
  packing_budget_.spend(static_cast<std::uint64_t>(std::min(first.spent, packing_budget_.left() / 2)));
  packing_work_ = packing_budget_.left();
  packing_.recipe = packing_recipe(job, packed_bound_, packing_budget_);
  if (first.built.empty() && !(asked_for(packing_.recipe) && build(packing_))) {
    throw UnsuitedRequest(fmt::format(
        "{} cannot run this {}: {}", request.algorithm, to_string(job.collective),
        obstacle_.empty() ? "the algorithm does not apply to this collective on this topology" : obstacle_));
  }
}

bool Contest::asked_for(const Recipe& recipe) const {
  return request_.algorithm.empty() ? request_.search || !recipe.searched : request_.algorithm == recipe.algorithm;
}

std::shared_ptr<const Candidate> Contest::build(Entry& entry, Candidate::Allowance allowance) {
  if (allowance.work <= entry.too_little) {
    throw OutOfTime();
  }
  try {
    if (!entry.candidate) {
      entry.candidate = std::make_shared<const Candidate>(job_, entry.recipe, scratch_, allowance);
    }
  } catch (const Unsuited& reason) {
    entry.candidate = nullptr;
    obstacle_ = reason.what();
  } catch (const OutOfTime&) {
    entry.too_little = allowance.work;
    throw;
  }
  // What an earlier size had time for must not help this one.
  if (*entry.candidate && (*entry.candidate)->work() > allowance.work) {
    throw OutOfTime();
  }
  return *entry.candidate;
}

double Contest::label_size() {
  label_size_ = label_size_ ? *label_size_ : Router::sample_label_size(job_.fabric->network());
  return *label_size_;
}

std::vector<Contest::Entry>& Contest::regular_entries() {
  if (!regular_entries_) {
    std::vector<Entry> entries;
    for (const auto& recipes : {exchange_recipes(job_), tree_recipes(job_)}) {
      for (const Recipe& recipe : recipes) {
        entries.push_back({recipe});
      }
    }
    regular_entries_ = std::move(entries);
  }
  return *regular_entries_;
}

bool Contest::ruled_out(const Recipe& recipe, const Round& round) const {
  if (round.built.empty()) {
    return false;
  }
  if (recipe.last_resort) {
    return !round.conditions || round.least_load < thresholds::poor_load * bound_.seconds_per_byte;
  }
  if (recipe.undivided == 0 || job_.ranks() <= thresholds::pruning_ranks) {
    return false;
  }
  double widest = 0;
  for (const ArcIndex arc : bound_.arcs) {
    widest = std::max(widest, job_.fabric->network().arc(arc).capacity);
  }
  return !round.conditions ||
         recipe.undivided * static_cast<double>(round.conditions->size.count()) / widest >= round.best_rating;
}

void Contest::consider(Entry& entry, Round& round, double work_per_route) {
  if (!asked_for(entry.recipe) || ruled_out(entry.recipe, round)) {
    return;
  }
  const double pass = thresholds::work_per_candidate_arc * static_cast<double>(job_.fabric->network().arcs().size());
  // One plan must be made whatever the limit.
  const bool needed = round.built.empty() && (entry.recipe.suits_every_fabric || !request_.algorithm.empty() ||
                                              (lead_ && entry.candidate == lead_));
  // No construction may leave the others without time.
  const double allowance = needed ? infinity : (allowed(round) - round.spent) * thresholds::construction_share;
  if (entry.recipe.work + pass > allowance) {
    round.out_of_time = true;
    return;
  }
  try {
    const auto candidate = build(entry, {allowance, work_per_route});
    round.spent += candidate ? candidate->work() : pass;
    if (candidate) {
      round.add(candidate);
    }
  } catch (const OutOfTime&) {
    round.spent += allowance;
    round.out_of_time = true;
  }
}

void Contest::build_constructions(Round& round) {
  for (Entry& entry : cluster_entries_) {
    consider(entry, round, 0);
  }
  const auto affords = [&](double work) {
    round.out_of_time = round.out_of_time || round.spent + work > allowed(round);
    const bool goes_on = round.built.empty() || round.spent + work <= allowed(round);
    round.spent += goes_on ? work : 0;
    return goes_on;
  };
  if (affords(thresholds::work_per_router_arc * static_cast<double>(job_.fabric->network().arcs().size())) &&
      affords(thresholds::work_per_labelled_hub * label_size() * job_.ranks())) {
    for (Entry& entry : regular_entries()) {
      consider(entry, round, thresholds::work_per_compared_hub * label_size());
    }
  }
}

Duration Contest::patience(double ratio, Duration time_limit) const {
  return patience_for(job_.ranks() <= thresholds::small_fabric_ranks ? 1 : 1 - 1 / ratio, time_limit);
}

Duration patience_for(double gap, Duration time_limit) {
  const double share = std::clamp(gap / thresholds::full_patience_gap, 0.0, 1.0);
  return Duration(std::max(thresholds::least_planning_time, share * share * time_limit.seconds()));
}

double Contest::allowed(const Round& round) const {
  const double limit =
      round.conditions ? bound_.seconds_per_byte * static_cast<double>(round.conditions->size.count()) : 0;
  return congestion::Budget::work_for(patience(limit > 0 ? round.fastest / limit : infinity, request_.time_limit));
}

/// A cluster's alltoall cuts blocks up to even out the load, while packing mostly leaves them whole.
bool Contest::finely_cut(const Candidate& candidate) const {
  return job_.collective == Collective::alltoall && &candidate == lead_.get() &&
         candidate.steps(1) > thresholds::steps_per_block * job_.ranks() * job_.ranks();
}

bool Contest::side_paths_could_pay(const Conditions& conditions) const {
  const auto bytes = static_cast<double>(conditions.size.count());
  const double least = bound_.seconds_per_byte * bytes * expectation_.side_path_toll(job_);
  return expectation_.seconds_for({.bytes = bytes, .scale_up = least}) < conditions.to_beat;
}

/// Packing can only spread the load better or find shallower trees, so it is left out where neither would tell.
Contest::Gain Contest::packing_gain(const Timing& best, double least_load, double size) const {
  const double limit = bound_.seconds_per_byte * size;
  if (least_load * size - limit > thresholds::packing_gain * best.seconds) {
    return Gain::load;
  }
  const Depth depth = best.candidate->relative_depth();
  const bool deep = depth != Depth::least &&
                    best.candidate->depth() > thresholds::usual_height * (job_.gathers() && job_.spreads() ? 2 : 1);
  const bool slow = best.seconds > thresholds::slow_fill * limit;
  const bool fills_badly =
      job_.ranks() <= thresholds::quick_packing_ranks
          ? deep || slow
          : deep && (slow || depth == Depth::greatest) && best.seconds < thresholds::latency_bound * limit;
  return fills_badly || (slow && finely_cut(*best.candidate)) ? Gain::pipeline : Gain::none;
}

bool Contest::try_packing(const Round& round, Conditions conditions, Ranking& ranking) {
  std::vector<Timing>& timings = ranking.timings;
  const auto size = static_cast<double>(conditions.size.count());
  Gain gain = Gain::load;
  if (!timings.empty()) {
    // A plan that is in few pieces by choice is not slow to fill.
    Timing best = choose(timings, request_);
    best.seconds = request_.ideal ? best.seconds : std::min(best.seconds, round.fastest);
    const bool tightens_limit = job_.collective == Collective::allreduce || job_.collective == Collective::alltoall;
    gain = packing_gain(best, round.least_load, size);
    if (gain == Gain::none || !(side_paths_could_pay(conditions) || (tightens_limit && gain == Gain::load))) {
      return false;
    }
    conditions.to_beat = request_.ideal ? infinity : std::min(conditions.to_beat, timings.front().expected);
  }
  // Even a first few sweeps improve on a poor plan.
  const double to_beat =
      lead_ && finely_cut(*timings.front().candidate) ? timings.front().seconds / size : round.least_load;
  const double needed =
      least_packing_work(job_) *
      (to_beat > thresholds::poor_load * bound_.seconds_per_byte ? thresholds::first_sweeps_share : 1);
  const double deserved = std::max(
      allowed(round), gain == Gain::load ? congestion::Budget::work_for(Duration(thresholds::quick_packing_time)) : 0);
  const bool affordable = needed < std::min(packing_work_, deserved);
  if (const auto candidate = affordable || timings.empty() ? build(packing_) : nullptr) {
    conditions.simulated_steps =
        std::max(conditions.simulated_steps, packing_work_ / 4 / thresholds::work_per_simulated_step);
    const Timing timing = time_candidates({estimate_timing(candidate, conditions)}, conditions).front();
    const auto rating = [&](const Timing& each) { return conditions.rating(each); };
    timings.insert(std::ranges::upper_bound(timings, rating(timing), {}, rating), timing);
    ranking.bound = &packed_bound_;
  }
  const Duration longer(std::max(request_.time_limit, PlanRequest().time_limit).seconds() * thresholds::longer_limit);
  return (!affordable || packing_budget_.exhausted()) &&
         congestion::Budget::work_for(patience(packing_ratio_, longer)) > std::max(needed, 2 * packing_work_);
}

Ranking Contest::rank(Bytes size, Effort effort) {
  Conditions conditions{topology_,     expectation_, job_.ranks(), size, request_.message_cost, request_.whole_schedule,
                        request_.ideal};
  conditions.simulate = effort.simulate;
  conditions.to_beat = effort.to_beat;
  Round round{conditions};
  build_constructions(round);
  conditions.simulated_steps =
      std::max(allowed(round) - round.spent, allowed(round) / 4) / thresholds::work_per_simulated_step;
  Ranking ranking{time_candidates(round.built, conditions), &bound_};
  const bool packing_stopped = asked_for(packing_.recipe) && can_pack(job_) && try_packing(round, conditions, ranking);
  most_spent_ = std::max(most_spent_, round.spent + packing_work_ - packing_budget_.left());
  const double limit = ranking.bound->seconds_per_byte * static_cast<double>(size.count());
  const double fastest = std::min(ranking.timings.front().seconds, request_.ideal ? infinity : round.fastest);
  ranking.cut_short = (round.out_of_time || packing_stopped) && 1 - limit / fastest > thresholds::advice_gap;
  return ranking;
}

}  // namespace topoplan::planner::collectives
