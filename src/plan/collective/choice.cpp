#include "plan/collective/choice.hpp"

#include <algorithm>
#include <cmath>

#include "plan/congestion/thresholds.hpp"
#include "plan/schedule/simulate.hpp"

namespace topoplan::planner::collectives {
namespace {

double load(const Timing& timing) { return timing.candidate->busiest().seconds_per_byte(); }

bool fits_whole(const Timing& timing) { return timing.steps <= Schedule::max_steps; }

double longest_simulation(const Candidate& candidate, Rank ranks) {
  if (ranks <= thresholds::few_ranks) {
    return thresholds::steps_for_few_ranks;
  }
  const double usual = thresholds::most_simulated / (ranks <= thresholds::small_fabric_ranks ? 1 : 4);
  const bool searched = candidate.searched() && candidate.steps(1) <= thresholds::most_simulated_after_search;
  return searched ? std::max(usual, candidate.steps(1)) : usual;
}

class Tuner {
 public:
  Tuner(Timing timing, const Conditions& conditions)
      : conditions_(conditions),
        size_(static_cast<double>(conditions.size.count())),
        message_cost_(conditions.message_cost.seconds()),
        latency_(timing.candidate->latency()),
        demand_(conditions.expectation.demand(*timing.candidate, conditions.size)),
        timing_(std::move(timing)) {}

  [[nodiscard]] const Timing& timing() const { return timing_; }
  [[nodiscard]] double rating() const { return conditions_.rating(timing_); }
  /// No number of pieces gives it a better rating, unless the size is so small that messages vanish.
  [[nodiscard]] double floor() const {
    return conditions_.ideal ? load(timing_) * size_ * thresholds::least_pipeline_loss
                             : conditions_.expectation.seconds(demand_);
  }

  [[nodiscard]] Timing best_estimate() const {
    if (conditions_.ranks <= thresholds::few_ranks) {
      return estimate(best_pieces(thresholds::steps_for_few_ranks));
    }
    const Timing whole = estimate(best_pieces(Schedule::max_steps));
    const Timing any = estimate(best_pieces(infinity));
    const bool enough = conditions_.whole_schedule ||
                        conditions_.rating(whole) <= thresholds::whole_schedule_loss * conditions_.rating(any);
    return fits_whole(whole) && enough ? whole : any;
  }

  /// Simulates schedules of at most `longest` steps, and returns how many steps that was in all.
  double refine(double longest) {
    if (candidate().steps(1) > longest) {
      return 0;
    }
    // A short trial shows how far off the formula is.
    Timing best = simulate(std::min(timing_.pieces, most_pieces(longest * thresholds::trial_share)));
    double spent = best.steps;
    const std::uint32_t pieces = best_pieces(longest);
    if (penalised(estimate(pieces)) < (1 - thresholds::second_trial_gain) * penalised(best) && pieces != best.pieces) {
      const Timing second = simulate(pieces);
      spent += second.steps;
      best = penalised(second) < penalised(best) ? second : best;
    }
    const Timing longer = best_estimate();
    timing_ =
        longer.steps > longest && penalised(longer) < (1 - thresholds::estimate_gain) * penalised(best) ? longer : best;
    return spent;
  }

 private:
  [[nodiscard]] const Candidate& candidate() const { return *timing_.candidate; }

  [[nodiscard]] std::uint32_t most_pieces(double steps) const {
    std::uint32_t pieces = 1;
    for (std::uint32_t more = 1U << 16U; more > 0; more /= 2) {
      pieces += pieces + more <= candidate().most_pieces() && candidate().steps(pieces + more) <= steps ? more : 0;
    }
    return pieces;
  }

  /// A runtime hides a pipeline's start and end behind its own overheads, but only up to a point.
  [[nodiscard]] double exposed(const Timing& timing) const {
    const double least = load(timing) * size_;
    return std::max(0.0, timing.seconds - least - latency_ - thresholds::hidden_idle * (timing.expected - least));
  }

  /// Under MPI each message takes a processor at both ends. That hides behind the transfer only while a core is free.
  [[nodiscard]] double processor_seconds(const Timing& timing) const {
    const bool mpi = conditions_.expectation.profile() == Profile::mpi;
    return mpi ? 2 * mpi_message_cost.seconds() * timing.steps / conditions_.ranks : 0;
  }

  /// Steps cost memory and planning time, so each hundredth of speed may buy only so many.
  [[nodiscard]] double penalised(const Timing& timing) const {
    const double steps_per_percent =
        std::max({thresholds::steps_per_percent, thresholds::steps_per_percent_and_rank * conditions_.ranks,
                  thresholds::pieces_per_percent * candidate().steps(1)});
    const double seconds =
        conditions_.ideal ? timing.seconds : timing.expected + exposed(timing) + processor_seconds(timing);
    return seconds * (1 + timing.steps / steps_per_percent / 100);
  }

  [[nodiscard]] double busy(double pieces) const { return candidate().busiest().seconds(size_, pieces, message_cost_); }
  /// The time to fill and drain the pipeline, while the busiest link waits.
  [[nodiscard]] double idle(double pieces) const {
    return std::max(0.0, candidate().passage(size_, pieces, message_cost_) - busy(pieces) / pieces);
  }

  [[nodiscard]] Timing with_expected(Timing timing) const {
    timing.expected = conditions_.expectation.seconds(timing, conditions_.size, demand_);
    return timing;
  }

  [[nodiscard]] Timing estimate(std::uint32_t pieces) const {
    return with_expected({timing_.candidate, pieces,
                          busy(pieces) + latency_ + correction_ * idle(pieces) + blocking_ / pieces,
                          candidate().steps(pieces)});
  }

  [[nodiscard]] std::uint32_t best_pieces(double steps) const {
    const std::uint32_t most = most_pieces(steps);
    std::vector<std::pair<double, std::uint32_t>> costs{{penalised(estimate(1)), 1}};
    for (std::uint32_t pieces = 1; pieces < most;) {
      pieces = std::min(most, pieces + 1 + pieces / 8);
      costs.emplace_back(penalised(estimate(pieces)), pieces);
    }
    const double good_enough = std::ranges::min(costs).first * (conditions_.ideal ? 1 : thresholds::fewer_pieces_loss);
    return std::ranges::find_if(costs, [&](const auto& cost) { return cost.first <= good_enough; })->second;
  }

  Timing simulate(std::uint32_t pieces) {
    const Schedule schedule = candidate().unroll(conditions_.size, pieces);
    const double seconds = scheduling::simulate(conditions_.topology, schedule, conditions_.message_cost).seconds();
    if (idle(pieces) > 0) {
      correction_ = std::clamp((seconds - busy(pieces) - latency_) / idle(pieces), 0.0, thresholds::largest_correction);
    }
    blocking_ = std::max(0.0, seconds - busy(pieces) - latency_ - correction_ * idle(pieces)) * pieces;
    return with_expected({timing_.candidate, pieces, seconds, static_cast<double>(schedule.steps.size()), true});
  }

  const Conditions& conditions_;
  double size_;
  double message_cost_;
  double latency_;
  Demands demand_;
  double correction_ = 1;
  double blocking_ = 0;  // In one piece: what urgent steps lose behind others that were ready first.
  Timing timing_;
};

}  // namespace

Timing estimate_timing(std::shared_ptr<const Candidate> candidate, const Conditions& conditions) {
  return Tuner({std::move(candidate)}, conditions).best_estimate();
}

std::vector<Timing> time_candidates(std::vector<Timing> timings, const Conditions& conditions) {
  // The formula is pessimistic where stages overlap, so among the nearly equal the shallowest gets the first try.
  double promised = infinity;
  for (const Timing& estimate : timings) {
    promised = std::min(promised, conditions.rating(estimate));
  }
  std::ranges::stable_sort(timings, {}, [&](const Timing& timing) {
    const double rating = conditions.rating(timing);
    return std::pair(rating <= thresholds::formula_tie * promised ? timing.candidate->depth() : absent, rating);
  });

  double steps_left = conditions.ranks <= thresholds::few_ranks ? infinity : 2 * thresholds::most_simulated;
  double time_left = conditions.simulated_steps;
  double fastest = conditions.to_beat;
  for (Timing& timing : conditions.simulate ? std::span(timings) : std::span<Timing>()) {
    Tuner tuner(timing, conditions);
    // A near tie may be chosen too, and its nominal time should then be exact.
    const double rival = fastest * (conditions.ideal ? 1 : thresholds::near_tie);
    const bool could_win = tuner.floor() < rival && tuner.rating() < thresholds::largest_overestimate * fastest;
    if ((could_win && steps_left > 0) || (tuner.rating() < fastest && steps_left > -thresholds::most_simulated)) {
      const double spent = tuner.refine(std::min(longest_simulation(*tuner.timing().candidate, conditions.ranks),
                                                 std::max(time_left, thresholds::trivial_steps)));
      steps_left -= spent;
      time_left -= spent;
    } else if (tuner.timing().steps <= thresholds::trivial_steps) {
      tuner.refine(thresholds::trivial_steps);
    }
    timing = tuner.timing();
    fastest = std::min(fastest, tuner.rating());
  }
  // Among equals, the shallower and then the shorter.
  std::ranges::stable_sort(timings, {}, [&](const Timing& timing) {
    return std::tuple(conditions.rating(timing), timing.candidate->depth(), timing.steps);
  });
  return timings;
}

const Timing& choose(const std::vector<Timing>& timings, const PlanRequest& request) {
  const auto ties = [&](const Timing& timing, const Timing& with, double ratio) {
    return request.ideal
               ? timing.seconds <= ratio * with.seconds && load(timing) <= thresholds::near_tie_load * load(with)
               : timing.expected <= ratio * with.expected;
  };
  const auto complexity = [&](const Timing& timing) {
    const Candidate& candidate = *timing.candidate;
    return request.ideal ? std::tuple(false, candidate.depth(), 0.0)
                         : std::tuple(candidate.searched(), candidate.depth(), candidate.steps(1));
  };
  const auto whole = std::find_if(timings.begin(), timings.end(), fits_whole);
  const bool keeps_whole = whole != timings.end() &&
                           (request.whole_schedule || ties(*whole, timings.front(), thresholds::whole_schedule_loss));
  const Timing& fastest = keeps_whole ? *whole : timings.front();
  const Timing* chosen = &fastest;
  for (const Timing& timing : timings) {
    if (ties(timing, fastest, thresholds::near_tie) && (!keeps_whole || fits_whole(timing)) &&
        complexity(timing) < complexity(*chosen)) {
      chosen = &timing;
    }
  }
  return *chosen;
}

}  // namespace topoplan::planner::collectives
