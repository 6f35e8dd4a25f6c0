// The quickest route for a size is the one of least latency over the links of at least some width. So this finds such
// routes at ever greater widths, until latency alone rules out a gain.
#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

#include "model/adjacency.hpp"
#include "model/graph/network.hpp"
#include "topoplan/routes.hpp"

namespace topoplan {
namespace {

bool must_relay(const Node& node) { return is_accelerator(node.kind) && !node.forwards; }

struct Way {
  std::vector<NodeIndex> nodes;
  double width = infinity;
  double latency = 0;
  bool latency_known = true;

  [[nodiscard]] double seconds(Bytes size) const { return latency + static_cast<double>(size.count()) / width; }
};

class WaySearch {
 public:
  WaySearch(const Topology& topology, const Adjacency& graph, NodeIndex from, NodeIndex to, double unknown_width)
      : topology_(topology), graph_(graph), from_(from), to_(to), unknown_width_(unknown_width) {}

  [[nodiscard]] std::optional<Way> best(std::optional<Bytes> size) const {
    const double widest = greatest_width();
    if (widest == 0) {
      return std::nullopt;
    }
    Way best = shortest([&](double width) { return width >= widest; }, size.has_value());
    for (double floor = 0; size && floor < widest;) {
      const Way way = shortest([&](double width) { return width > floor; }, true);
      if (way.latency + static_cast<double>(size->count()) / widest >= best.seconds(*size)) {
        break;
      }
      floor = way.width;
      best = way.seconds(*size) < best.seconds(*size) ? way : best;
    }
    return best;
  }

 private:
  /// All parallel links to one neighbour.
  struct Hop {
    NodeIndex to = 0;
    double width = 0;
    double latency = 0;
    bool latency_known = true;
  };

  template <typename Visit>
  void for_each_hop(NodeIndex node, Visit visit) const {
    const auto entries = graph_.at(node);
    for (auto entry = entries.begin(); entry != entries.end();) {
      Hop hop{entry->to};
      for (; entry != entries.end() && entry->to == hop.to; ++entry) {
        const Link& link = topology_.links()[entry->link];
        hop.width += link.bandwidth.value_or(Bandwidth(unknown_width_)).bytes_per_second();
        hop.latency = std::max(hop.latency, link.latency.value_or(Duration()).seconds());
        hop.latency_known = hop.latency_known && link.latency.has_value();
      }
      visit(hop);
    }
  }

  [[nodiscard]] double greatest_width() const {
    std::vector<double> best(topology_.nodes().size());
    std::priority_queue<std::pair<double, NodeIndex>> open;
    open.emplace(best[from_] = infinity, from_);
    while (!open.empty() && open.top().first > best[to_]) {
      const std::pair<double, NodeIndex> top = open.top();
      open.pop();
      if (top.first == best[top.second]) {
        for_each_hop(top.second, [&](const Hop& hop) {
          if (const double through = std::min(top.first, hop.width); through > best[hop.to]) {
            open.emplace(best[hop.to] = through, hop.to);
          }
        });
      }
    }
    return best[to_];
  }

  /// The hops that are `wide_enough` must reach the target.
  [[nodiscard]] Way shortest(const std::function<bool(double)>& wide_enough, bool latency_first) const {
    // Latency if it comes first, then relays, hops and latency.
    using Cost = std::tuple<double, std::uint32_t, std::uint32_t, double>;
    struct Label {
      Cost cost{infinity, absent, absent, infinity};
      NodeIndex previous = absent;
      Hop hop;
    };
    std::vector<Label> labels(topology_.nodes().size());
    std::priority_queue<std::pair<Cost, NodeIndex>, std::vector<std::pair<Cost, NodeIndex>>, std::greater<>> open;
    open.emplace(labels[from_].cost = Cost(), from_);
    while (open.top().second != to_) {
      const Cost cost = open.top().first;
      const NodeIndex node = open.top().second;
      open.pop();
      if (cost > labels[node].cost) {
        continue;
      }
      const std::uint32_t relays = std::get<1>(cost) + (must_relay(topology_.nodes()[node]) ? 1 : 0);
      for_each_hop(node, [&](const Hop& hop) {
        const double latency = std::get<3>(cost) + hop.latency;
        const Cost offer{latency_first ? latency : 0, relays, std::get<2>(cost) + 1, latency};
        if (wide_enough(hop.width) && offer < labels[hop.to].cost) {
          labels[hop.to] = {offer, node, hop};
          open.emplace(offer, hop.to);
        }
      });
    }
    Way way{.nodes = {to_}, .latency = std::get<3>(labels[to_].cost)};
    while (way.nodes.back() != from_) {
      const Label& label = labels[way.nodes.back()];
      way.width = std::min(way.width, label.hop.width);
      way.latency_known = way.latency_known && label.hop.latency_known;
      way.nodes.push_back(label.previous);
    }
    std::reverse(way.nodes.begin(), way.nodes.end());
    return way;
  }

  const Topology& topology_;
  const Adjacency& graph_;
  NodeIndex from_;
  NodeIndex to_;
  double unknown_width_;
};

}  // namespace

Route best_route(const Topology& topology, NodeRef from, NodeRef to, std::optional<Bytes> size) {
  const NodeIndex source = from.index_in(topology);
  const NodeIndex target = to.index_in(topology);
  const Adjacency graph = Adjacency::of_traffic(topology);
  // A link of unknown bandwidth may carry anything, so the answer is known if both extremes give the same.
  const std::optional<Way> hoped = WaySearch(topology, graph, source, target, infinity).best(size);
  if (!hoped) {
    throw Error(fmt::format("'{}' cannot reach '{}': no active links lead there", topology.nodes()[source].id,
                            topology.nodes()[target].id));
  }
  const bool all_stated = std::all_of(topology.links().begin(), topology.links().end(),
                                      [](const Link& link) { return link.bandwidth.has_value(); });
  const std::optional<Way> sure = all_stated ? hoped : WaySearch(topology, graph, source, target, 0).best(size);
  const bool known = sure && (size ? sure->seconds(*size) == hoped->seconds(*size) : sure->width == hoped->width);
  const Way& way = known ? *sure : *hoped;

  Route route;
  route.route = way.nodes;
  for (std::size_t place = 1; place + 1 < way.nodes.size(); ++place) {
    if (must_relay(topology.nodes()[way.nodes[place]])) {
      route.relays.push_back(way.nodes[place]);
    }
  }
  if (way.latency_known) {
    route.latency = Duration(way.latency);
  }
  if (known) {
    route.bandwidth = Bandwidth(way.width);
    route.time = size ? std::optional(Duration(way.seconds(*size))) : std::nullopt;
  }
  return route;
}

}  // namespace topoplan
