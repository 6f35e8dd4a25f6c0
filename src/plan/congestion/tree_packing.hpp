// Few and low trees that spread uneven amounts inside one host or switch domain.
#pragma once

#include <vector>

#include "model/graph/tree.hpp"
#include "plan/congestion/budget.hpp"

namespace topoplan::planner::congestion {

struct PackingRequest {
  std::vector<double> amounts;     ///< By rank: bytes that it must spread to all other ranks. May be 0.
  std::vector<double> background;  ///< By arc: bytes that it carries anyway. May be empty.
  /// Each tree also carries its amount backwards, over the twins of its arcs, and may branch at aggregating switches.
  bool there_and_back = false;
  double target = 0;  ///< Seconds. The search stops as soon as no arc is busy for longer.
};

/// By rank: trees rooted at it, with weights that add up to 1; none where its amount is 0. They have the least height
/// that meets the target or comes near the optimum. The ranks must be able to reach each other.
std::vector<std::vector<WeightedTree>> pack_trees(const Network& network, const PackingRequest& request,
                                                  Budget& budget);

}  // namespace topoplan::planner::congestion
