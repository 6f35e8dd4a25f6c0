#include "plan/collective/constructions.hpp"
#include "plan/congestion/thresholds.hpp"
#include "plan/routes/ring_orders.hpp"

namespace topoplan::planner::collectives {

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
    sets.push_back(routing::orders_by_rail(nesting, box, 1));
  }
  return sets;
}

}  // namespace topoplan::planner::collectives
