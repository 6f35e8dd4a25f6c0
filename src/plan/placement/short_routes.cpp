#include "plan/placement/short_routes.hpp"

#include <algorithm>

namespace topoplan::planner::placement {

ShortRoutes::ShortRoutes(const Network& network) : network_(network), back_{.forwards = false} {
  out_.reached_by.assign(network.node_count(), absent);
  back_.reached_by = out_.reached_by;
}

void ShortRoutes::restart(Front& front, NodeIndex start) const {
  for (const NodeIndex node : front.nodes) {
    front.reached_by[node] = absent;
  }
  front.start = start;
  front.nodes.assign(1, start);
  front.expanded = 0;
  front.arcs_ahead = arcs_of(front, start).size();
}

NodeIndex ShortRoutes::advance(Front& front, const Front& other, double least_width) const {
  front.arcs_ahead = 0;
  for (const std::size_t end = front.nodes.size(); front.expanded < end; ++front.expanded) {
    for (const ArcIndex index : arcs_of(front, front.nodes[front.expanded])) {
      const Arc& arc = network_.arc(index);
      const NodeIndex next = front.forwards ? arc.to : arc.from;
      if (arc.capacity >= least_width && !front.holds(next)) {
        front.reached_by[next] = index;
        front.nodes.push_back(next);
        front.arcs_ahead += arcs_of(front, next).size();
        if (other.holds(next)) {
          return next;
        }
      }
    }
  }
  return absent;
}

std::uint64_t ShortRoutes::find(NodeIndex source, NodeIndex target, double least_width, Path& path) {
  restart(out_, source);
  restart(back_, target);
  std::uint64_t steps = 0;
  NodeIndex meeting = absent;
  while (meeting == absent) {
    steps += std::min(out_.arcs_ahead, back_.arcs_ahead);
    meeting =
        out_.arcs_ahead <= back_.arcs_ahead ? advance(out_, back_, least_width) : advance(back_, out_, least_width);
  }
  path.clear();
  for (NodeIndex node = meeting; node != source; node = network_.arc(path.back()).from) {
    path.push_back(out_.reached_by[node]);
  }
  std::reverse(path.begin(), path.end());
  for (NodeIndex node = meeting; node != target; node = network_.arc(path.back()).to) {
    path.push_back(back_.reached_by[node]);
  }
  return steps;
}

}  // namespace topoplan::planner::placement
