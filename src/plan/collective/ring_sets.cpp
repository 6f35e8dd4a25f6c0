#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "model/graph/rings.hpp"
#include "plan/collective/constructions.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {
namespace {

/// Ring r leaves each box by another rank, and enters the next on the same rail.
std::vector<Ring> rings_by_rail(const std::vector<Rank>& order, std::size_t box) {
  std::vector<Ring> rings(box);
  for (std::size_t number = 0; number < box; ++number) {
    for (std::size_t place = 0; place < order.size(); ++place) {
      const std::size_t entry = number + box - place / box % box;
      rings[number].push_back(order[place - place % box + (entry + place) % box]);
    }
  }
  return rings;
}

}  // namespace

std::vector<std::vector<Ring>> ring_sets(const Fabric& fabric) {
  const Nesting& nesting = fabric.nesting();
  std::vector<std::vector<Ring>> sets{{nesting.order}};
  if (nesting.order.size() > thresholds::longest_parallel_rings) {
    return sets;
  }
  if (auto direct = find_rings(fabric.network(), nesting.order, thresholds::most_parallel_rings); !direct.empty()) {
    sets.push_back(std::move(direct));
  }
  const std::size_t box = nesting.levels.empty() ? 0 : common_length(nesting.levels.front());
  if (box > 1 && box <= 4 * thresholds::most_parallel_rings) {
    sets.push_back(rings_by_rail(nesting.order, box));
  }
  return sets;
}

}  // namespace topoplan::planner::collectives
