// Widest routes. A link of unknown bandwidth may carry anything from next to nothing upwards, so a bandwidth is known
// if both extremes give the same answer.
#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <queue>

#include "base/interruption.hpp"
#include "model/adjacency.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();
constexpr std::size_t max_matrix_devices = 8192;

class RouteSearch {
 public:
  explicit RouteSearch(const Topology& topology)
      : topology_(&topology),
        graph_(Adjacency::of_traffic(topology)),
        all_known_(std::all_of(topology.links().begin(), topology.links().end(),
                               [](const Link& link) { return link.bandwidth || link.status != LinkStatus::active; })) {}

  [[nodiscard]] std::vector<std::optional<Bandwidth>> bandwidths(NodeIndex from,
                                                                 std::span<const NodeIndex> targets) const {
    const std::vector<double> least = widths(from, targets, 0);
    const std::vector<double> most = all_known_ ? least : widths(from, targets, unlimited);
    std::vector<std::optional<Bandwidth>> row;
    for (std::size_t target = 0; target < targets.size(); ++target) {
      row.push_back(least[target] == most[target] ? std::optional(Bandwidth(least[target])) : std::nullopt);
    }
    return row;
  }

  [[nodiscard]] std::optional<Connection> connection(NodeIndex from, NodeIndex to) const {
    const std::optional<Bandwidth> bandwidth = bandwidths(from, {&to, 1}).front();
    if (bandwidth == Bandwidth()) {
      return std::nullopt;
    }
    Connection result = bandwidth ? shortest(from, to, bandwidth->bytes_per_second(), 0)
                                  : shortest(from, to, widths(from, {&to, 1}, unlimited).front(), unlimited);
    result.bandwidth = bandwidth;
    return result;
  }

 private:
  /// All parallel links to one neighbour. An unknown latency is infinite.
  struct Hop {
    NodeIndex to = 0;
    double width = 0;
    double latency = 0;
  };

  /// Visits nothing unless a route from `source` may go on from `node`.
  template <typename Visit>
  void for_each_hop(NodeIndex source, NodeIndex node, double unknown_width, Visit visit) const {
    if (const Node& here = topology_->nodes()[node]; node != source && is_accelerator(here.kind) && !here.forwards) {
      return;
    }
    const std::span<const Adjacency::Entry> entries = graph_.at(node);
    for (auto entry = entries.begin(); entry != entries.end();) {
      Hop hop{entry->to};
      for (; entry != entries.end() && entry->to == hop.to; ++entry) {
        const Link& link = topology_->links()[entry->link];
        hop.width += link.bandwidth.value_or(Bandwidth(unknown_width)).bytes_per_second();
        hop.latency = std::max(hop.latency, link.latency.value_or(Duration(unlimited)).seconds());
      }
      visit(hop);
    }
  }

  /// Stops at the last target, so that a question about one box does not search its whole cluster.
  [[nodiscard]] std::vector<double> widths(NodeIndex from, std::span<const NodeIndex> targets,
                                           double unknown_width) const {
    std::vector<double> best(topology_->nodes().size());
    std::priority_queue<std::pair<double, NodeIndex>> open;
    open.emplace(best[from] = unlimited, from);
    // No node gains more than the widest open one has, so a target with that much is final.
    for (auto pending = targets.begin(); !open.empty() && pending != targets.end();) {
      const double width = open.top().first;
      const NodeIndex node = open.top().second;
      open.pop();
      if (width == best[node]) {
        for_each_hop(from, node, unknown_width, [&](const Hop& hop) {
          if (const double through = std::min(width, hop.width); through > best[hop.to]) {
            open.emplace(best[hop.to] = through, hop.to);
          }
        });
      }
      pending = std::find_if(pending, targets.end(), [&](NodeIndex target) { return best[target] < width; });
    }
    std::vector<double> result(targets.size());
    std::transform(targets.begin(), targets.end(), result.begin(), [&](NodeIndex target) { return best[target]; });
    return result;
  }

  /// Breadth first, over the hops of at least `width`, which must reach `to`.
  [[nodiscard]] Connection shortest(NodeIndex from, NodeIndex to, double width, double unknown_width) const {
    struct Label {
      std::uint32_t hops = std::numeric_limits<std::uint32_t>::max();
      NodeIndex previous = 0;
      double latency = 0;
    };
    std::vector<Label> labels(topology_->nodes().size());
    labels[from].hops = 0;
    std::queue<NodeIndex> open({from});
    for (; open.front() != to; open.pop()) {
      const NodeIndex node = open.front();
      for_each_hop(from, node, unknown_width, [&](const Hop& hop) {
        const Label offer{labels[node].hops + 1, node, labels[node].latency + hop.latency};
        Label& label = labels[hop.to];
        if (hop.width >= width && std::pair(offer.hops, offer.latency) < std::pair(label.hops, label.latency)) {
          if (offer.hops < label.hops) {
            open.push(hop.to);
          }
          label = offer;
        }
      });
    }
    Connection result;
    for (result.route = {to}; result.route.back() != from;) {
      result.route.push_back(labels[result.route.back()].previous);
    }
    std::reverse(result.route.begin(), result.route.end());
    if (labels[to].latency < unlimited) {
      result.latency = Duration(labels[to].latency);
    }
    return result;
  }

  const Topology* topology_;
  Adjacency graph_;
  bool all_known_;
};

}  // namespace

std::optional<Connection> connection(const Topology& topology, NodeRef from, NodeRef to) {
  return RouteSearch(topology).connection(from.index_in(topology), to.index_in(topology));
}

BandwidthMatrix bandwidth_matrix(const Topology& topology, std::span<const NodeIndex> devices) {
  if (devices.size() > max_matrix_devices) {
    throw Error(
        fmt::format("a bandwidth matrix can have at most {} devices, not {}", max_matrix_devices, devices.size()));
  }
  std::vector<NodeIndex> checked(devices.size());
  std::transform(devices.begin(), devices.end(), checked.begin(),
                 [&](NodeRef each) { return each.index_in(topology); });
  const RouteSearch search(topology);
  BandwidthMatrix matrix;
  for (const NodeIndex from : checked) {
    allow_interruption();
    matrix.push_back(search.bandwidths(from, checked));
  }
  return matrix;
}

std::optional<NodeIndex> fastest_peer(const Topology& topology, NodeRef device) {
  const NodeIndex from = device.index_in(topology);
  std::vector<NodeIndex> peers = topology.default_ranks();
  std::erase(peers, from);
  const auto row = RouteSearch(topology).bandwidths(from, peers);
  const auto fastest = std::max_element(row.begin(), row.end());
  return fastest != row.end() && *fastest > Bandwidth() ? std::optional(peers[fastest - row.begin()]) : std::nullopt;
}

}  // namespace topoplan
