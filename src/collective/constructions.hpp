// The algorithms that follow from the fabric's structure without a search.
#pragma once

#include <vector>

#include "collective/candidate.hpp"

namespace topoplan {

/// Those built from exchanges within groups: for every collective without a root. They refer to the job's fabric.
std::vector<Recipe> exchange_recipes(const Job& job);
/// Those built from a few trees: for broadcast, reduce and allreduce.
std::vector<Recipe> tree_recipes(const Job& job);

/// Sets of rings that run side by side: over direct links, and through the boxes by one rail each.
std::vector<std::vector<std::vector<Rank>>> ring_sets(const Fabric& fabric);

}  // namespace topoplan
