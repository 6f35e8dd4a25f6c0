#include "model/paths/widths.hpp"

namespace topoplan::inline model::inline paths {

std::vector<double> rank_widths(const Network& network, Rank source, bool relays) {
  const NodeIndex start = network.ranks()[source];
  return widths_to(network.node_count(), start, network.ranks(), [&](NodeIndex node, const auto& visit) {
    if (relays || node == start || network.forwards(node)) {
      for (const ArcIndex arc : network.out(node)) {
        visit(network.arc(arc).to, network.arc(arc).capacity);
      }
    }
  });
}

double spanning_width(const Network& network, Rank source) {
  return std::ranges::min(rank_widths(network, source, true));
}

}  // namespace topoplan::inline model::inline paths
