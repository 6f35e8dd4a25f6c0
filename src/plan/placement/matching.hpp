// Pairs the vertices of a task graph along heavy edges, so as to halve it.
//
// Pairs chosen at random leave a ragged coarse graph, in which no straight cut remains. So pairing starts at the rim of
// what is still free, and each pair passes its direction on to the heavy edges that run beside it.
#pragma once

#include "base/random.hpp"
#include "plan/placement/task_graph.hpp"

namespace topoplan::planner::placement {

struct Matching {
  std::vector<std::uint32_t> group;  ///< For each vertex.
  std::uint32_t groups = 0;
};

/// No pair stands for more than `most_tasks`.
Matching match(const TaskGraph& graph, std::uint32_t most_tasks, Random& random);

}  // namespace topoplan::planner::placement
