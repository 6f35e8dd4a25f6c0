#include "plan/collective/hub_trees.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/random.hpp"
#include "base/words.hpp"
#include "model/graph/cheap_trees.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {
namespace {

class HubTrees : public Pattern {
 public:
  HubTrees(const Network& network, bool alltoall) : network_(network), alltoall_(alltoall) {
    const std::uint64_t count = hub_count(network);
    for (std::uint64_t number = 0; number < count; ++number) {
      hubs_.push_back({network.ranks()[number * network.rank_count() / count]});
    }
    find_ways_to_hubs();
    grow_trees();
  }

  void add_loads(LinkLoads& loads) const override {
    const double ranks = network_.rank_count();
    std::vector<Stage> stages(climb_ + descent_);
    std::vector<ArcLoad> totals(network_.arcs().size());
    steps_ = 0;
    const auto carry = [&](std::span<const ArcIndex> path, std::uint32_t stage, double messages) {
      for (const ArcIndex arc : path) {
        add(totals[arc], {messages / ranks, messages});
        stages[stage].busiest.include({messages / ranks, messages}, network_.arc(arc).capacity);
      }
      loads.trip_in(stages[stage], path, 1 / ranks);
      steps_ += messages;
    };
    for (const Hub& hub : hubs_) {
      const std::vector<double> messages = messages_down(hub);
      for (std::size_t edge = 0; edge < hub.tree.edge_count(); ++edge) {
        carry(hub.tree.path(edge), climb_ + hub.tree.depth(edge), messages[edge]);
      }
      for (const NodeIndex member : hub.members) {
        for_each_hop(member, [&](NodeIndex /*to*/, const Path& path, std::uint32_t hop) {
          carry(path, hop, alltoall_ ? ranks - 1 - hop : 1);
        });
      }
    }
    // The trees load each link in stages of their own, so the last stage stands for the work of them all.
    for (ArcIndex arc = 0; arc < totals.size(); ++arc) {
      loads.carry_in_all(arc, totals[arc]);
      stages.back().busiest.include(totals[arc], network_.arc(arc).capacity);
    }
    loads.add_stages(stages);
  }

  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override {
    std::vector<bool> on_way(network_.node_count());
    for (const Hub& hub : hubs_) {
      std::vector<Emitter::Route> routes;
      for (std::size_t edge = 0; edge < hub.tree.edge_count(); ++edge) {
        routes.push_back(emitter.route(hub.tree.path(edge)));
      }
      const std::vector<std::vector<NodeIndex>> receivers = receivers_by_edge(hub, routes);
      for (const NodeIndex member : hub.members) {
        const auto send = [&](Emitter::Route route, std::uint32_t stage, std::span<const NodeIndex> targets) {
          for (const NodeIndex target : targets) {
            const std::uint64_t shard = shard_for(member, target);
            for (std::uint32_t piece = 0; piece < pieces && !on_way[target]; ++piece) {
              emitter.send(route, layout.slice(layout.shard(shard), piece, 1, pieces),
                           {stage, piece + evenly_spread(shard)});
            }
          }
        };
        std::vector way{member};
        on_way[member] = true;
        for_each_hop(member, [&](NodeIndex to, const Path& path, std::uint32_t hop) {
          if (const Emitter::Route route = emitter.route(path); route != absent) {
            send(route, hop, alltoall_ ? std::span(network_.ranks()) : std::span<const NodeIndex>(&to, 1));
          }
          on_way[way.emplace_back(to)] = true;
        });
        for (std::size_t edge = 0; edge < routes.size(); ++edge) {
          send(routes[edge], climb_ + hub.tree.depth(edge), receivers[edge]);
        }
        for (const NodeIndex node : way) {
          on_way[node] = false;
        }
      }
    }
  }

  [[nodiscard]] double steps(std::uint32_t pieces) const override { return steps_ * pieces; }
  [[nodiscard]] std::string describe() const override {
    return fmt::format("shortest-path trees rooted at {}", words::counted(hubs_.size(), "rank"));
  }

 private:
  struct Hub {
    NodeIndex node;
    std::vector<NodeIndex> members{};
    Tree tree{};
  };

  [[nodiscard]] std::uint64_t shard_for(NodeIndex source, NodeIndex target) const {
    const std::uint64_t rank = network_.rank_of(source);
    return alltoall_ ? rank * network_.rank_count() + network_.rank_of(target) : rank;
  }

  [[nodiscard]] NodeIndex head(const Tree& tree, std::size_t edge) const {
    return network_.arc(tree.path(edge).back()).to;
  }

  /// For each edge, the edge above it or `absent`. Leaves in `edge_to` the edge that ends at each rank.
  [[nodiscard]] std::vector<std::uint32_t> parents(const Tree& tree, std::vector<std::uint32_t>& edge_to) const {
    edge_to.assign(network_.node_count(), absent);
    std::vector<std::uint32_t> above;
    for (std::uint32_t edge = 0; edge < tree.edge_count(); ++edge) {
      above.push_back(edge_to[network_.arc(tree.path(edge).front()).from]);
      edge_to[head(tree, edge)] = edge;
    }
    return above;
  }

  /// Calls visit(rank reached, path, number) for each step from a rank to its hub.
  template <typename Visit>
  void for_each_hop(NodeIndex node, const Visit& visit) const {
    Path path;
    for (std::uint32_t hop = 0; towards_hub_[node] != absent;) {
      node = network_.arc(path.emplace_back(towards_hub_[node])).to;
      if (network_.is_rank(node)) {
        visit(node, path, hop++);
        path.clear();
      }
    }
  }

  /// By edge. A rank on a member's way to the hub has its part already.
  [[nodiscard]] std::vector<double> messages_down(const Hub& hub) const {
    std::vector<std::uint32_t> edge_to;
    const std::vector<std::uint32_t> above = parents(hub.tree, edge_to);
    std::vector messages(above.size(), static_cast<double>(hub.members.size()));
    const auto has_it = [&](NodeIndex rank, const Path& /*path*/ = {}, std::uint32_t /*hop*/ = 0) {
      if (rank != hub.node) {
        --messages[edge_to[rank]];
      }
    };
    for (const NodeIndex member : hub.members) {
      has_it(member);
      for_each_hop(member, has_it);
    }
    for (std::size_t edge = above.size(); alltoall_ && edge-- > 0;) {
      if (above[edge] != absent) {
        messages[above[edge]] += messages[edge];
      }
    }
    return messages;
  }

  /// For each edge that has a route, the ranks for which it carries a message of every member.
  [[nodiscard]] std::vector<std::vector<NodeIndex>> receivers_by_edge(const Hub& hub,
                                                                      const std::vector<Emitter::Route>& routes) const {
    std::vector<std::uint32_t> edge_to;
    const std::vector<std::uint32_t> above = parents(hub.tree, edge_to);
    std::vector<std::uint32_t> nearest_routed(above.size());
    std::vector<std::vector<NodeIndex>> receivers(above.size());
    const auto routed_above = [&](std::uint32_t edge) {
      return alltoall_ && above[edge] != absent ? nearest_routed[above[edge]] : absent;
    };
    for (std::uint32_t edge = 0; edge < above.size(); ++edge) {
      nearest_routed[edge] = routes[edge] != absent ? edge : routed_above(edge);
      for (std::uint32_t carrier = nearest_routed[edge]; carrier != absent; carrier = routed_above(carrier)) {
        receivers[carrier].push_back(head(hub.tree, edge));
      }
    }
    return receivers;
  }

  /// Breadth first, backwards from all the hubs at once.
  void find_ways_to_hubs() {
    towards_hub_.assign(network_.node_count(), absent);
    std::vector<std::uint32_t> hub_of(network_.node_count(), absent);
    std::vector<std::uint32_t> steps(network_.node_count());
    std::vector<NodeIndex> queue;
    for (const Hub& hub : hubs_) {
      hub_of[hub.node] = static_cast<std::uint32_t>(queue.size());
      queue.push_back(hub.node);
    }
    for (std::size_t next = 0; next < queue.size(); ++next) {
      const NodeIndex near = queue[next];
      if (network_.is_rank(near)) {
        hubs_[hub_of[near]].members.push_back(near);
        climb_ = std::max(climb_, steps[near]);
      }
      for (const ArcIndex arc : network_.in(near)) {
        if (const NodeIndex far = network_.arc(arc).from; hub_of[far] == absent) {
          hub_of[far] = hub_of[near];
          towards_hub_[far] = arc;
          steps[far] = steps[near] + (network_.is_rank(near) ? 1 : 0);
          queue.push_back(far);
        }
      }
    }
  }

  void grow_trees() {
    std::vector<double> times(network_.arcs().size());
    std::vector<double> prices(times.size());
    double busiest = 0;
    CheapTrees search(network_, false);
    for (Hub& hub : hubs_) {
      for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
        const double use = busiest > 0 ? times[arc] / busiest : 0;
        prices[arc] = (1 + thresholds::busiest_link_surcharge * use * use * use * use) / network_.arc(arc).capacity;
      }
      search.explore(hub.node, prices, 0);
      hub.tree = search.paths_to_all();
      descent_ = std::max(descent_, hub.tree.height());
      const std::vector<double> messages = messages_down(hub);
      for (std::size_t edge = 0; edge < messages.size(); ++edge) {
        for (const ArcIndex arc : hub.tree.path(edge)) {
          busiest = std::max(busiest, times[arc] += messages[edge] / network_.arc(arc).capacity);
        }
      }
    }
  }

  const Network& network_;
  bool alltoall_;
  std::vector<Hub> hubs_;
  std::vector<ArcIndex> towards_hub_;  // By node.
  std::uint32_t climb_ = 0;            // The most steps to a hub, and from one.
  std::uint32_t descent_ = 0;
  mutable double steps_ = 0;  // Counted by add_loads, which has to visit every edge anyway.
};

}  // namespace

std::uint32_t hub_count(const Network& network) {
  const double affordable = thresholds::most_hub_work / static_cast<double>(network.arcs().size());
  return static_cast<std::uint32_t>(std::clamp<double>(affordable, 1, network.rank_count()));
}

std::shared_ptr<const Pattern> make_hub_trees(const Network& network, bool alltoall) {
  return std::make_shared<HubTrees>(network, alltoall);
}

}  // namespace topoplan::planner::collectives
