#include "model/graph/pull_flow.hpp"

#include <algorithm>
#include <utility>

#include "base/interruption.hpp"

namespace topoplan::inline model::inline graph {
namespace {

constexpr double nothing = 1e-18;
/// Covers the rounding in a sum of millions of supplies.
constexpr double shortfall_allowed = 1e-10;

}  // namespace

PullFlow::PullFlow(const Network& network, std::vector<double> supply)
    : network_(network),
      supply_(std::move(supply)),
      drawn_(network.node_count()),
      flow_(network.arcs().size()),
      level_(network.node_count(), absent),
      next_inlet_(network.node_count()) {}

bool PullFlow::fills(NodeIndex sink, double time) {
  for (const NodeIndex node : drawn_from_) {
    drawn_[node] = 0;
  }
  for (const ArcIndex arc : flowing_) {
    flow_[arc] = 0;
  }
  drawn_from_.clear();
  flowing_.clear();
  time_ = time;

  double missing = 1;
  // Supply in sight may lie behind a narrow arc, so each round looks for more than the last.
  for (double margin = 1; missing > shortfall_allowed; margin *= 2) {
    if (!survey(sink, (missing - shortfall_allowed) * margin)) {
      return false;
    }
    missing -= pull(sink, missing);
  }
  return true;
}

std::size_t PullFlow::inlet_count(NodeIndex node) const { return network_.in(node).size() + network_.out(node).size(); }

PullFlow::Inlet PullFlow::inlet(NodeIndex node, std::size_t number) const {
  const auto in = network_.in(node);
  if (number < in.size()) {
    const Arc& arc = network_.arc(in[number]);
    const double limit = arc.capacity * time_;
    const double room = limit - flow_[in[number]];
    return {in[number], arc.from, room > limit * 1e-14 ? room : 0, 1};
  }
  const ArcIndex out = network_.out(node)[number - in.size()];
  return {out, network_.arc(out).to, flow_[out], -1};
}

bool PullFlow::survey(NodeIndex sink, double enough) {
  allow_interruption();
  for (const NodeIndex node : reached_) {
    level_[node] = absent;
  }
  reached_.clear();
  double in_sight = 0;
  const auto reach = [&](NodeIndex node, std::uint32_t level, double room) {
    level_[node] = level;
    next_inlet_[node] = 0;
    reached_.push_back(node);
    const double left = supply_[node] - drawn_[node];
    in_sight += left > nothing ? std::min(left, room) : 0;
  };
  reach(sink, 0, infinity);
  for (std::size_t next = 0; next < reached_.size() && in_sight < enough; ++next) {
    const NodeIndex node = reached_[next];
    const std::size_t inlets = supply_[node] == infinity ? 0 : inlet_count(node);
    for (std::size_t number = 0; number < inlets && in_sight < enough; ++number) {
      const Inlet way = inlet(node, number);
      if (way.room > nothing && level_[way.neighbour] == absent) {
        reach(way.neighbour, level_[node] + 1, way.room);
      } else if (way.room > nothing && supply_[way.neighbour] == infinity) {
        in_sight += way.room;
      }
    }
  }
  return in_sight > 0;
}

void PullFlow::request(NodeIndex node, double wanted) {
  const double own = std::clamp(supply_[node] - drawn_[node], 0.0, wanted);
  if (own > 0) {
    drawn_from_.push_back(node);
    drawn_[node] = own < wanted ? supply_[node] : drawn_[node] + own;
  }
  requests_.push_back({node, wanted, own});
}

double PullFlow::pull(NodeIndex sink, double wanted) {
  request(sink, wanted);
  while (true) {
    const Request open = requests_.back();
    std::uint32_t& number = next_inlet_[open.node];
    const bool satisfied = open.wanted - open.received <= open.wanted * 1e-15;
    if (!satisfied && number < inlet_count(open.node)) {
      const Inlet way = inlet(open.node, number);
      const bool leads_on = level_[way.neighbour] == level_[open.node] + 1 || supply_[way.neighbour] == infinity;
      if (way.room > nothing && leads_on) {
        request(way.neighbour, std::min(way.room, open.wanted - open.received));
      } else {
        ++number;
      }
      continue;
    }
    requests_.pop_back();
    if (requests_.empty()) {
      return open.received;
    }
    Request& parent = requests_.back();
    const Inlet way = inlet(parent.node, next_inlet_[parent.node]);
    if (flow_[way.arc] == 0) {
      flowing_.push_back(way.arc);
    }
    flow_[way.arc] += way.sign * open.received;
    parent.received += open.received;
    next_inlet_[parent.node] += satisfied ? 0 : 1;
  }
}

}  // namespace topoplan::inline model::inline graph
