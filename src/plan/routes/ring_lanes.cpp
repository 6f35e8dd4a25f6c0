#include "plan/routes/ring_lanes.hpp"

#include <algorithm>

#include "base/interruption.hpp"

namespace topoplan::planner::routing {
namespace {

/// No single chip has more ports, but a generated rail has one for every host.
constexpr std::size_t large_switch_ports = 256;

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

Lanes lanes_at(const std::vector<double>& capacities, double rate) {
  constexpr double rounding = 1 + 1e-12;
  constexpr double plenty = 1e9;
  Lanes lanes(capacities.size());
  std::transform(capacities.begin(), capacities.end(), lanes.begin(), [&](double capacity) {
    return static_cast<std::uint32_t>(std::min(capacity / rate * rounding, plenty));
  });
  return lanes;
}

double rate_of(const Network& network, const LaidRing& ring) {
  std::vector<std::uint32_t> load(network.arcs().size());
  double rate = infinity;
  for (const ArcIndex arc : ring.arcs) {
    rate = std::min(rate, network.arc(arc).capacity / ++load[arc]);
  }
  return rate;
}

RingLayer::RingLayer(const Network& network, const std::vector<double>& scale_up, bool relays)
    : network_(network),
      scale_up_(scale_up),
      relays_(relays),
      ahead_{std::vector<std::uint64_t>(network.node_count()), Path(network.node_count())},
      behind_(ahead_) {
  for (NodeIndex node = 0; node < network.node_count(); ++node) {
    for (const auto& [side, arcs] : {std::pair(&ahead_, network.out(node)), std::pair(&behind_, network.in(node))}) {
      if (arcs.size() > large_switch_ports) {
        side->trunks[node] = trunks_among(network, arcs);
      }
    }
  }
}

NodeIndex RingLayer::advance(bool forward, const Lanes& lanes, bool scale_up_only, bool by_trunks) {
  Side& side = forward ? ahead_ : behind_;
  const Side& other = forward ? behind_ : ahead_;
  const NodeIndex node = side.queue[side.next++];
  auto arcs = forward ? network_.out(node) : network_.in(node);
  side.work += arcs.size();
  if (by_trunks && arcs.size() > large_switch_ports) {
    const std::vector<ArcIndex>& trunks = side.trunks.at(node);
    if (std::any_of(trunks.begin(), trunks.end(), [&](ArcIndex arc) { return lanes[arc] > 0; })) {
      arcs = trunks;
      skipped_ports_ = true;
    }
  }
  for (const ArcIndex arc : arcs) {
    const NodeIndex far = forward ? network_.arc(arc).to : network_.arc(arc).from;
    if (lanes[arc] == 0 || (scale_up_only && scale_up_[arc] == 0) || side.seen_in[far] == searches_ ||
        !(passes(far) || far == other.queue.front())) {
      continue;
    }
    side.seen_in[far] = searches_;
    side.via[far] = arc;
    if (other.seen_in[far] == searches_) {
      return far;
    }
    side.queue.push_back(far);
  }
  return absent;
}

NodeIndex RingLayer::meet(NodeIndex from, NodeIndex to, const Lanes& lanes, bool scale_up_only, bool by_trunks) {
  ++searches_;
  skipped_ports_ = false;
  for (const auto& [side, end] : {std::pair(&ahead_, from), std::pair(&behind_, to)}) {
    side->queue.assign(1, end);
    side->seen_in[end] = searches_;
    side->next = side->work = 0;
  }
  NodeIndex meeting = absent;
  while (meeting == absent) {
    if (ahead_.next == ahead_.queue.size() || behind_.next == behind_.queue.size()) {
      return absent;
    }
    const bool forward = ahead_.work + network_.out(ahead_.queue[ahead_.next]).size() <=
                         behind_.work + network_.in(behind_.queue[behind_.next]).size();
    meeting = advance(forward, lanes, scale_up_only, by_trunks);
  }
  return meeting;
}

std::optional<Path> RingLayer::search(NodeIndex from, NodeIndex to, const Lanes& lanes, bool scale_up_only) {
  allow_interruption();
  if (const ArcIndex direct = network_.find(from, to);
      direct != absent && lanes[direct] > 0 && (!scale_up_only || scale_up_[direct] > 0)) {
    return Path{direct};
  }
  NodeIndex meeting = meet(from, to, lanes, scale_up_only, true);
  if (meeting == absent && skipped_ports_) {
    meeting = meet(from, to, lanes, scale_up_only, false);
  }
  if (meeting == absent) {
    return std::nullopt;
  }
  Path path;
  for (NodeIndex node = meeting; node != from; node = network_.arc(path.back()).from) {
    path.push_back(ahead_.via[node]);
  }
  std::reverse(path.begin(), path.end());
  for (NodeIndex node = meeting; node != to; node = network_.arc(path.back()).to) {
    path.push_back(behind_.via[node]);
  }
  return path;
}

std::optional<Path> RingLayer::route(Rank from, Rank to, const Lanes& lanes) {
  const auto& ranks = network_.ranks();
  const std::optional<Path> inside = search(ranks[from], ranks[to], lanes, true);
  return inside.has_value() ? inside : search(ranks[from], ranks[to], lanes, false);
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
