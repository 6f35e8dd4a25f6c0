// How wide the widest routes from one node are: the bandwidth of their narrowest links. O(m log m).
#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "base/interruption.hpp"
#include "model/paths/dijkstra.hpp"

namespace topoplan::inline model::inline paths {

/// By target: zero where there is no route, and infinite for the source. `for_each_hop(node, visit)` calls
/// `visit(neighbour, width)`. It stops at the last target, so that a question about one host does not search its
/// cluster.
template <typename Hops>
std::vector<double> widths_to(std::size_t nodes, NodeIndex source, std::span<const NodeIndex> targets,
                              const Hops& for_each_hop) {
  allow_interruption();
  // A route's length is its width, negated.
  Dijkstra<double> search(nodes, 0);
  auto pending = targets.begin();
  for (search.start(source, -infinity); const auto node = search.settle();) {
    const double length = search.length(*node);
    pending = std::find_if(pending, targets.end(), [&](NodeIndex target) { return search.length(target) > length; });
    if (pending == targets.end()) {
      break;
    }
    for_each_hop(*node, [&](NodeIndex next, double width) { search.offer(next, std::max(length, -width), *node); });
  }
  std::vector<double> widths(targets.size());
  std::ranges::transform(targets, widths.begin(), [&](NodeIndex target) { return std::abs(search.length(target)); });
  return widths;
}

/// The same by rank. With `relays`, routes may pass any rank.
std::vector<double> rank_widths(const Network& network, Rank source, bool relays);

/// The width at which `source` reaches every rank, with relays.
double spanning_width(const Network& network, Rank source);

}  // namespace topoplan::inline model::inline paths
