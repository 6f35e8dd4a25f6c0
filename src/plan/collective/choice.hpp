// Times the candidates at one size, each cut into the number of pieces that suits it, and ranks them: by their
// expected times or, for an ideal plan, by their times at nominal rates.
//
// A formula gives every candidate a first estimate. Those that could win are then simulated step by step, or, where
// that would take too long, simulated in few pieces so as to correct the formula.
#pragma once

#include <memory>
#include <vector>

#include "plan/collective/expectation.hpp"

namespace topoplan::planner::collectives {

struct Conditions {
  const Topology& topology;
  const Expectation& expectation;
  Rank ranks;
  Bytes size;
  Duration message_cost;
  bool whole_schedule = false;
  bool ideal = false;
  double simulated_steps = 0;  ///< About how many there is time for in all.
  bool simulate = true;
  double to_beat = infinity;  ///< The rating of a plan that is known already.

  /// The time by which it is ranked.
  [[nodiscard]] double rating(const Timing& timing) const { return ideal ? timing.seconds : timing.expected; }
};

/// By the formula alone.
Timing estimate_timing(std::shared_ptr<const Candidate> candidate, const Conditions& conditions);

/// Improves on such estimates by simulation. Fastest first.
std::vector<Timing> time_candidates(std::vector<Timing> timings, const Conditions& conditions);

/// The fastest, unless another is nearly as fast, and is simpler or can be unrolled whole. For an ideal plan, that one
/// must also load the links as well. `timings` are in order.
const Timing& choose(const std::vector<Timing>& timings, const PlanRequest& request);

}  // namespace topoplan::planner::collectives
