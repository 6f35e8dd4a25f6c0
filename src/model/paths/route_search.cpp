#include "model/paths/route_search.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "model/paths/widths.hpp"

namespace topoplan::inline model::inline paths {

class RouteSearch::Guess {
 public:
  /// Of a route, or of all parallel links to one neighbour.
  struct Figures {
    double width = 0;
    double delay = 0;    ///< The latencies that are known.
    double latency = 0;  ///< Infinite if one is unknown.

    [[nodiscard]] double seconds(Bytes size) const { return delay + static_cast<double>(size.count()) / width; }
  };
  struct Way : Figures {
    std::vector<NodeIndex> nodes;
  };

  Guess(const RouteSearch& search, NodeIndex from, double unknown_width)
      : search_(search), nodes_(search.topology_.nodes()), from_(from), unknown_width_(unknown_width) {}

  [[nodiscard]] std::vector<double> widths(std::span<const NodeIndex> targets) const {
    return widths_to(nodes_.size(), from_, targets, [&](NodeIndex node, const auto& visit) {
      for_each_hop(node, [&](NodeIndex next, const Figures& hop) { visit(next, hop.width); });
    });
  }

  /// The quickest route is the one of least latency over the links of at least some width. So this finds such routes at
  /// ever greater widths, until latency alone rules out a gain.
  [[nodiscard]] std::optional<Way> best(NodeIndex to, std::optional<Bytes> size) const {
    const double widest = widths({&to, 1}).front();
    if (widest == 0) {
      return std::nullopt;
    }
    Way best = shortest(to, widest, size.has_value());
    for (double floor = 0; size && floor < widest;) {
      const Way way = shortest(to, std::nextafter(floor, infinity), true);
      if (Figures{widest, way.delay}.seconds(*size) >= best.seconds(*size)) {
        break;
      }
      floor = way.width;
      best = way.seconds(*size) < best.seconds(*size) ? way : best;
    }
    return best;
  }

 private:
  template <typename Visit>
  void for_each_hop(NodeIndex node, const Visit& visit) const {
    if (!search_.relays_ && node != from_ && !forwards_traffic(nodes_[node])) {
      return;
    }
    const auto entries = search_.graph_.at(node);
    for (auto entry = entries.begin(); entry != entries.end();) {
      const NodeIndex next = entry->to;
      Figures hop;
      for (; entry != entries.end() && entry->to == next; ++entry) {
        const Link& link = search_.topology_.links()[entry->link];
        hop.width += link.bandwidth.value_or(Bandwidth(unknown_width_)).bytes_per_second();
        hop.delay = std::max(hop.delay, link.latency.value_or(Duration()).seconds());
        hop.latency = std::max(hop.latency, link.latency.value_or(Duration(infinity)).seconds());
      }
      visit(next, hop);
    }
  }

  /// The hops of at least `least_width` must reach `to`.
  [[nodiscard]] Way shortest(NodeIndex to, double least_width, bool timed) const {
    // The delay if it is timed, the relays, the hops, the latency, and the width negated.
    using Length = std::tuple<double, std::uint32_t, std::uint32_t, double, double>;
    Dijkstra<Length> search(nodes_.size(), {infinity, 0, 0, 0, 0});
    search.start(from_, {0, 0, 0, 0, -infinity});
    for (auto node = search.settle(); node && *node != to; node = search.settle()) {
      for_each_hop(*node, [&, here = *node](NodeIndex next, const Figures& hop) {
        const auto [delay, relays, hops, latency, narrowness] = search.length(here);
        if (hop.width >= least_width) {
          search.offer(next,
                       {timed ? delay + hop.delay : 0, relays + (forwards_traffic(nodes_[here]) ? 0 : 1), hops + 1,
                        latency + hop.latency, std::max(narrowness, -hop.width)},
                       here);
        }
      });
    }
    const auto [delay, relays, hops, latency, narrowness] = search.length(to);
    Way way{{-narrowness, delay, latency}, {}};
    for (NodeIndex node = to; node != absent; node = search.via(node)) {
      way.nodes.push_back(node);
    }
    std::ranges::reverse(way.nodes);
    return way;
  }

  const RouteSearch& search_;
  const std::vector<Node>& nodes_;
  NodeIndex from_;
  double unknown_width_;
};

RouteSearch::RouteSearch(const Topology& topology, bool relays)
    : topology_(topology),
      graph_(Adjacency::of_traffic(topology)),
      relays_(relays),
      all_known_(std::ranges::all_of(
          topology.links(), [](const Link& link) { return link.bandwidth || link.status != LinkStatus::active; })) {}

std::vector<std::optional<Bandwidth>> RouteSearch::bandwidths(NodeIndex from,
                                                              std::span<const NodeIndex> targets) const {
  const std::vector<double> sure = Guess(*this, from, 0).widths(targets);
  const std::vector<double> hoped = all_known_ ? sure : Guess(*this, from, infinity).widths(targets);
  std::vector<std::optional<Bandwidth>> row;
  for (std::size_t target = 0; target < targets.size(); ++target) {
    row.push_back(sure[target] == hoped[target] ? std::optional(Bandwidth(sure[target])) : std::nullopt);
  }
  return row;
}

std::optional<RouteSearch::Found> RouteSearch::route(NodeIndex from, NodeIndex to, std::optional<Bytes> size) const {
  const auto hoped = Guess(*this, from, infinity).best(to, size);
  if (!hoped) {
    return std::nullopt;
  }
  const auto sure = all_known_ ? hoped : Guess(*this, from, 0).best(to, size);
  const auto latency = [](const Guess::Way& way) {
    return way.latency < infinity ? std::optional(Duration(way.latency)) : std::nullopt;
  };
  if (!sure || (size ? sure->seconds(*size) != hoped->seconds(*size) : sure->width != hoped->width)) {
    return Found{{hoped->nodes, std::nullopt, latency(*hoped)}, std::nullopt};
  }
  return Found{{sure->nodes, Bandwidth(sure->width), latency(*sure)},
               size ? std::optional(Duration(sure->seconds(*size))) : std::nullopt};
}

}  // namespace topoplan::inline model::inline paths
