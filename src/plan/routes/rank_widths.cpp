#include "plan/routes/rank_widths.hpp"

#include <algorithm>
#include <queue>
#include <utility>

#include "base/interruption.hpp"

namespace topoplan::planner::routing {

std::vector<double> rank_widths(const Network& network, Rank source, bool relays) {
  allow_interruption();
  const NodeIndex start = network.ranks()[source];
  std::vector<double> best(network.node_count());
  std::priority_queue<std::pair<double, NodeIndex>> open;
  open.emplace(best[start] = infinity, start);
  while (!open.empty()) {
    const auto [width, node] = open.top();
    open.pop();
    if (width < best[node] || !(relays || node == start || network.forwards(node))) {
      continue;
    }
    for (const ArcIndex index : network.out(node)) {
      const Arc& arc = network.arc(index);
      if (const double through = std::min(width, arc.capacity); through > best[arc.to]) {
        open.emplace(best[arc.to] = through, arc.to);
      }
    }
  }
  std::vector<double> widths(network.rank_count());
  std::transform(network.ranks().begin(), network.ranks().end(), widths.begin(),
                 [&](NodeIndex node) { return best[node]; });
  return widths;
}

double spanning_width(const Network& network, Rank source) {
  const std::vector<double> widths = rank_widths(network, source, true);
  return *std::min_element(widths.begin(), widths.end());
}

}  // namespace topoplan::planner::routing
