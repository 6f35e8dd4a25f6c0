// The two stages that solve a CongestionProblem. Both put prices on the arcs, and may raise its bound by them.
#pragma once

#include "plan/congestion/problem.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {

struct SolverOptions {
  double target = 0;     ///< A congestion that is good enough.
  double tolerance = 0;  ///< Descent stops this far above the bound, or when it no longer gains as much.
  int phases = thresholds::descent_phases;  ///< Each halves the error of descent.
  double least_saving = 0;                  ///< A phase ends when a sweep saves under this share of the cost.
  std::uint32_t tallest = absent;           ///< Trees are taller only where they must be.
  bool lower_trees = false;  ///< Column generation ends by lowering the tallest trees, where that is nearly free.
  bool exact = false;        ///< It gives up no time at all for lower trees, and then takes the fewest hops.
  double sharpness = thresholds::first_sharpness;  ///< Of the first phase. More suits loads that are nearly even.
  double toll = thresholds::first_toll;            ///< For a hop in that phase.
  bool focused = false;  ///< Descent moves only what uses the busiest arcs, and leaves the bound alone.
};

/// Comes near the optimum at any size. Each pool gets a first column even if that one search overruns the budget; the
/// other commodities of a pool may then have none.
void descend(CongestionProblem& problem, const SolverOptions& options, Budget& budget);

/// Goes on from there to an optimum with few columns. Does nothing if the linear program would be large.
void generate_columns(CongestionProblem& problem, const SolverOptions& options, Budget& budget);

/// For paths without a scope: splits them so that all have arrived by `deadline`, if each sends only until then less
/// its latency. False, with the weights as they were, if it finds no such split.
bool meet_deadline(CongestionProblem& problem, double deadline, Budget& budget);

}  // namespace topoplan::planner::congestion
