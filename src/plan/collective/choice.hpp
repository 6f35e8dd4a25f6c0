// Times the candidates at one size, each cut into the number of pieces that suits it, and ranks them.
//
// A formula gives every candidate a first estimate. Those that could win are then simulated step by step, or, where
// that would take too long, simulated in few pieces so as to correct the formula.
#pragma once

#include <memory>
#include <vector>

#include "plan/collective/candidate.hpp"

namespace topoplan::planner::collectives {

struct Timing {
  std::shared_ptr<const Candidate> candidate{};
  std::uint32_t pieces = 1;
  double seconds = 0;
  double steps = 0;
  bool simulated = false;
};

struct Conditions {
  const Topology& topology;
  Rank ranks;
  Bytes size;
  Duration message_cost;
  bool whole_schedule = false;
  double simulated_steps = 0;  ///< About how many there is time for in all.
};

/// By the formula alone.
Timing estimate_timing(std::shared_ptr<const Candidate> candidate, const Conditions& conditions);

/// Improves on such estimates by simulation. Fastest first.
std::vector<Timing> time_candidates(std::vector<Timing> timings, const Conditions& conditions);

/// The fastest, unless another loads the links as well, is nearly as fast, and is shallower or can be unrolled whole.
/// `timings` are in order.
const Timing& choose(const std::vector<Timing>& timings, bool whole_schedule);

}  // namespace topoplan::planner::collectives
