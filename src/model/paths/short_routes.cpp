#include "model/paths/short_routes.hpp"

#include <algorithm>

#include "base/interruption.hpp"

#include "base/random.hpp"

namespace topoplan::inline model::inline paths {
namespace {

std::vector<ArcIndex> trunks_among(const Network& network, std::span<const ArcIndex> arcs) {
  const auto narrower = [&](ArcIndex a, ArcIndex b) { return network.arc(a).capacity < network.arc(b).capacity; };
  std::vector<ArcIndex> trunks(arcs.begin(), arcs.end());
  const auto middle = trunks.begin() + static_cast<std::ptrdiff_t>(trunks.size() / 2);
  std::nth_element(trunks.begin(), middle, trunks.end(), narrower);
  std::erase_if(trunks, [&, median = *middle](ArcIndex arc) { return !narrower(median, arc); });
  std::sort(trunks.begin(), trunks.end());
  return trunks;
}

}  // namespace

ShortRoutes::ShortRoutes(const Network& network, bool relays)
    : network_(network), relays_(relays), back_{.outward = false} {
  for (Front* front : {&out_, &back_}) {
    front->reached_by.assign(network.node_count(), absent);
    for (NodeIndex node = 0; node < network.node_count(); ++node) {
      if (arcs_of(*front, node).size() > large_switch_ports) {
        front->trunks[node] = trunks_among(network, arcs_of(*front, node));
      }
    }
  }
}

void ShortRoutes::restart(Front& front, NodeIndex start) const {
  allow_interruption();
  for (const NodeIndex node : front.nodes) {
    front.reached_by[node] = absent;
  }
  front.nodes.assign(1, start);
  front.expanded = 0;
  front.arcs_ahead = arcs_of(front, start).size();
}

NodeIndex ShortRoutes::meeting_by_hash(Front& front, std::size_t first, const Front& other) const {
  const std::span<NodeIndex> fresh = std::span(front.nodes).subspan(first);
  Random random(hash_ + first);
  for (std::size_t place = 0; place < fresh.size(); ++place) {
    std::swap(fresh[place], fresh[place + random.below(fresh.size() - place)]);
    if (other.holds(fresh[place])) {
      return fresh[place];
    }
  }
  return absent;
}

void ShortRoutes::trace(NodeIndex meeting, Path& path) const {
  path.clear();
  for (NodeIndex node = meeting; node != out_.nodes.front(); node = network_.arc(path.back()).from) {
    path.push_back(out_.reached_by[node]);
  }
  std::reverse(path.begin(), path.end());
  for (NodeIndex node = meeting; node != back_.nodes.front(); node = network_.arc(path.back()).to) {
    path.push_back(back_.reached_by[node]);
  }
}

}  // namespace topoplan::inline model::inline paths
