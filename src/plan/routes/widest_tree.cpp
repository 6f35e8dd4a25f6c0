// From a given root, the widest tree is as wide as the worst widest route, and a breadth-first search over the links of
// that width gives the shallowest. Roots are tried until bounds on their depth rule out the rest.
#include <algorithm>
#include <tuple>
#include <utility>

#include "base/interruption.hpp"
#include "model/paths/widths.hpp"
#include "topoplan/routes.hpp"

namespace topoplan {

using namespace planner::routing;

namespace {

struct Growth {
  Rank root = 0;
  double width = 0;
  std::vector<std::uint32_t> level;  ///< By node: the edges between the root and the rank that it is or serves.
  std::vector<ArcIndex> via;
  std::vector<NodeIndex> reached;  ///< Each after the node that it was reached from.
  std::uint32_t height = 0;

  [[nodiscard]] bool beats(const Growth& other) const {
    return width > other.width || (width == other.width && height < other.height);
  }
};

Growth grow(const Network& network, Rank root, double width) {
  allow_interruption();
  const NodeIndex start = network.ranks()[root];
  Growth tree{
      root, width, std::vector(network.node_count(), absent), std::vector(network.node_count(), absent), {start}};
  tree.level[start] = 0;
  std::vector<NodeIndex> senders{start};
  for (std::uint32_t level = 1; !senders.empty(); ++level) {
    std::vector<NodeIndex> queue = std::exchange(senders, {});
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const ArcIndex index : network.out(queue[next])) {
        const Arc& arc = network.arc(index);
        if (arc.capacity >= width && tree.level[arc.to] == absent) {
          tree.level[arc.to] = level;
          tree.via[arc.to] = index;
          tree.reached.push_back(arc.to);
          (network.is_rank(arc.to) ? senders : queue).push_back(arc.to);
        }
      }
    }
    tree.height = senders.empty() ? tree.height : level;
  }
  return tree;
}

/// Also says whether every other root was ruled out.
std::pair<Growth, bool> grow_from_best_root(const Network& network) {
  constexpr std::size_t most_work = 20'000'000;
  constexpr std::size_t fewest_tries = 8;
  const std::size_t tries = std::max(most_work / (network.arcs().size() + network.node_count()), fewest_tries);
  const bool symmetric = network.symmetric();
  const double common_width = spanning_width(network, 0);
  std::vector<std::uint32_t> least_height(network.rank_count());
  Growth best;
  for (std::size_t tried = 0;; ++tried) {
    const auto next = std::min_element(least_height.begin(), least_height.end());
    const bool settled = *next == absent || (symmetric && tried > 0 && std::max(*next, 1U) >= best.height);
    if (settled || tried == tries) {
      return {std::move(best), settled};
    }
    const auto root = static_cast<Rank>(next - least_height.begin());
    *next = absent;
    Growth tree = grow(network, root, symmetric ? common_width : spanning_width(network, root));
    for (Rank rank = 0; symmetric && tree.width > 0 && rank < network.rank_count(); ++rank) {
      const std::uint32_t distance = tree.level[network.ranks()[rank]];
      least_height[rank] = std::max({least_height[rank], distance, tree.height - distance});
    }
    if (tried == 0 || tree.beats(best)) {
      best = std::move(tree);
    }
  }
}

double shared_width(const Network& network, const Growth& tree) {
  std::vector<std::uint32_t> copies(network.node_count());
  double width = infinity;
  for (std::size_t place = tree.reached.size() - 1; place > 0; --place) {
    const NodeIndex node = tree.reached[place];
    if (const std::uint32_t load = network.is_rank(node) ? 1 : copies[node]; load > 0) {
      const Arc& arc = network.arc(tree.via[node]);
      copies[arc.from] += load;
      width = std::min(width, arc.capacity / load);
    }
  }
  return width;
}

std::vector<SpanningTree::Member> members_of(const Network& network, const Growth& tree) {
  std::vector<SpanningTree::Member> members(network.rank_count());
  std::vector<NodeIndex> sender(network.node_count());
  for (const NodeIndex node : tree.reached) {
    if (tree.via[node] != absent) {
      const NodeIndex before = network.arc(tree.via[node]).from;
      sender[node] = network.is_rank(before) ? before : sender[before];
    }
  }
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    const NodeIndex device = members[rank].device = network.ranks()[rank];
    if (rank != tree.root) {
      members[rank].parent = sender[device];
      members[network.rank_of(sender[device])].children.push_back(device);
    }
  }
  return members;
}

}  // namespace

SpanningTree widest_tree(const Topology& topology, const std::vector<NodeIndex>& devices, const TreeRequest& request) {
  if (devices.empty()) {
    throw Error("a tree needs at least one device");
  }
  const Network network = request.reduce ? Network(topology, devices).reversed() : Network(topology, devices);
  Growth tree;
  bool optimal = true;
  if (request.root) {
    const NodeIndex node = NodeRef(*request.root).index_in(topology);
    if (!network.is_rank(node)) {
      throw Error("the root, '" + topology.nodes()[node].id + "', is not one of the tree's devices");
    }
    tree = grow(network, network.rank_of(node), spanning_width(network, network.rank_of(node)));
  } else {
    std::tie(tree, optimal) = grow_from_best_root(network);
  }
  require_reachable(topology, network, tree.root, request.reduce);
  return {.root = devices[tree.root],
          .members = members_of(network, tree),
          .depth = tree.height + std::size_t{1},
          .bandwidth = Bandwidth(tree.width),
          .shared_bandwidth = Bandwidth(shared_width(network, tree)),
          .optimal = optimal};
}

}  // namespace topoplan
