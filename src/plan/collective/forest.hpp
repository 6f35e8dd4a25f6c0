// Trees that run side by side, each carrying its own part of the data.
#pragma once

#include <memory>
#include <vector>

#include "model/graph/tree.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

/// The trees that share one range of the vector, in proportion to their weights.
struct TreeSet {
  std::uint64_t shard = whole_vector;  ///< As in Layout::shard.
  std::vector<WeightedTree> trees;

  static constexpr std::uint64_t whole_vector = ~std::uint64_t{0};
};

std::shared_ptr<const Pattern> make_forest(const Network& network, std::vector<TreeSet> sets);

}  // namespace topoplan::planner::collectives
