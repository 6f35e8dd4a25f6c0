// Cuts a task graph in two across few bytes: coarsen, cut, and refine each level by Fiduccia and Mattheyses' moves.
#pragma once

#include "base/random.hpp"
#include "plan/placement/task_graph.hpp"

namespace topoplan::planner::placement {

/// How many tasks side 0 may get.
struct Share {
  std::uint32_t least = 0;
  std::uint32_t most = 0;
};

/// Each vertex's side, 0 or 1, in the best of `tries` cuts. Every vertex must be one task; the share is then kept to.
std::vector<std::uint8_t> bisect(const TaskGraph& graph, Share share, std::uint32_t tries, Random& random);

}  // namespace topoplan::planner::placement
