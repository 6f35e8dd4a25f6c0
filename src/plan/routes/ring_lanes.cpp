#include "plan/routes/ring_lanes.hpp"

#include <algorithm>

namespace topoplan::planner::routing {

double rate_of(const Network& network, const LaidRing& ring) {
  std::vector<std::uint32_t> load(network.arcs().size());
  double rate = infinity;
  for (const ArcIndex arc : ring.arcs) {
    rate = std::min(rate, network.arc(arc).capacity / ++load[arc]);
  }
  return rate;
}

std::optional<Path> RingLayer::route(Rank from, Rank to, const Lanes& lanes) {
  for (const bool scale_up_only : {true, false}) {
    const auto usable = [&](ArcIndex arc) { return lanes[arc] > 0 && (!scale_up_only || scale_up_[arc] > 0); };
    if (Path path; routes_.find(network_.ranks()[from], network_.ranks()[to], usable, path)) {
      return path;
    }
  }
  return std::nullopt;
}

std::optional<LaidRing> RingLayer::lay(const Ring& order, Lanes& lanes) {
  LaidRing ring{order, {}};
  std::rotate(ring.order.begin(), std::min_element(ring.order.begin(), ring.order.end()), ring.order.end());
  for (std::size_t place = 0; place < order.size(); ++place) {
    const std::optional<Path> hop = route(ring.order[place], ring.order[(place + 1) % order.size()], lanes);
    if (!hop) {
      for (const ArcIndex arc : ring.arcs) {
        ++lanes[arc];
      }
      return std::nullopt;
    }
    for (const ArcIndex arc : *hop) {
      --lanes[arc];
      ring.arcs.push_back(arc);
    }
  }
  return ring;
}

}  // namespace topoplan::planner::routing
