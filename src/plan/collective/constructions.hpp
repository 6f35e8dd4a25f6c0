// The algorithms that follow from the fabric's structure without a search.
#pragma once

#include <vector>

#include "plan/collective/candidate.hpp"

namespace topoplan::planner::collectives {

/// Those for a cluster, however uneven, with the one that suits most first. They refer to the job.
std::vector<Recipe> cluster_recipes(const Job& job, Duration time_limit, bool side_paths);
/// Those built from exchanges within groups: for every collective without a root. They refer to the job.
std::vector<Recipe> exchange_recipes(const Job& job);
/// Those built from trees. One of them suits every fabric.
std::vector<Recipe> tree_recipes(const Job& job);

/// Sets of rings that run side by side: over direct links, and through the boxes by one rail each.
std::vector<std::vector<std::vector<Rank>>> ring_sets(const Fabric& fabric);

}  // namespace topoplan::planner::collectives
