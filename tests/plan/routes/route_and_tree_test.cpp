#include <gtest/gtest.h>

#include <algorithm>
#include <limits>

#include "support/random_fabric.hpp"
#include "support/run.hpp"
#include "topoplan/io.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::test {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

Connection measured(const Topology& topology, const std::vector<NodeIndex>& nodes) {
  Connection result{nodes, Bandwidth(unlimited), Duration()};
  for (std::size_t place = 1; place < nodes.size(); ++place) {
    const LinkProperties link = link_between(topology, nodes[place - 1], nodes[place]).value();
    result.bandwidth = std::min(result.bandwidth, link.bandwidth);
    result.latency = result.latency.value() + link.latency.value();
  }
  return result;
}

void list_routes(const Topology& topology, std::vector<NodeIndex> nodes, NodeIndex to, std::vector<Connection>& all) {
  if (nodes.back() == to) {
    all.push_back(measured(topology, nodes));
    return;
  }
  for (NodeIndex next = 0; next < topology.nodes().size(); ++next) {
    if (std::count(nodes.begin(), nodes.end(), next) == 0 && link_between(topology, nodes.back(), next)) {
      nodes.push_back(next);
      list_routes(topology, nodes, to, all);
      nodes.pop_back();
    }
  }
}

TEST(BestRoute, MatchesTheBestOfAllRoutes) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    const auto [topology, ranks] = random_fabric(random, {.most_others = 3, .one_way = round % 2 == 1});
    std::vector<Connection> all;
    list_routes(topology, {ranks[0]}, ranks[1], all);
    Bandwidth widest;
    for (const Connection& way : all) {
      widest = std::max(widest, way.bandwidth.value());
    }
    const Route route = best_route(topology, ranks[0], ranks[1]);
    EXPECT_EQ(route.bandwidth, widest);
    EXPECT_EQ(measured(topology, route.route).bandwidth, widest);
    for (const Bytes size : {0_B, 16_KiB, 128_KiB, 1_GiB}) {
      double least = unlimited;
      for (const Connection& way : all) {
        least = std::min(least, way.transfer_time(size).value().seconds());
      }
      const Route quickest = best_route(topology, ranks[0], ranks[1], size);
      EXPECT_DOUBLE_EQ(quickest.time.value().seconds(), least);
      EXPECT_DOUBLE_EQ(measured(topology, quickest.route).transfer_time(size).value().seconds(), least);
    }
  }
}

TEST(BestRoute, AnUnknownBandwidthMattersOnlyWhereItCould) {
  Topology box;
  for (const char* id : {"a", "b", "c", "alone"}) {
    box.add_node({.id = id, .kind = NodeKind::cuda});
  }
  box.add_link("a", "b", {.bandwidth = 10_GBps});
  box.add_link("b", "c", {});
  EXPECT_EQ(best_route(box, "a", "b").bandwidth, 10_GBps);
  EXPECT_EQ(best_route(box, "a", "b").latency, std::nullopt);
  EXPECT_EQ(best_route(box, "a", "c").bandwidth, std::nullopt);
  EXPECT_EQ(best_route(box, "a", "c").relays, std::vector<NodeIndex>{1});
  EXPECT_THROW(best_route(box, "a", "alone"), Error);
  EXPECT_THROW(widest_tree(box, {0, 1, 3}), Error);
  EXPECT_THROW(best_rings(box, {0, 1, 3}), Error);
}

/// By sender and receiver, over routes that pass no rank.
Capacities edge_widths(const Setting& setting) {
  Capacities width = capacities_of(setting);
  for (NodeIndex via = 0; via < width.size(); ++via) {
    if (std::count(setting.ranks.begin(), setting.ranks.end(), via) == 0) {
      for (auto& row : width) {
        for (NodeIndex to = 0; to < width.size(); ++to) {
          row[to] = std::max(row[to], std::min(row[via], width[via][to]));
        }
      }
    }
  }
  return width;
}

/// The width, and the depth negated, so that more is better.
using Merit = std::pair<double, int>;

/// `parent` is by rank. A cycle has no width.
Merit merit_of(const Setting& setting, const Capacities& width, const std::vector<std::size_t>& parent,
               std::size_t root, bool reduce) {
  Merit merit{unlimited, -1};
  for (std::size_t rank = 0; rank < parent.size(); ++rank) {
    int depth = 1;
    for (std::size_t at = rank; at != root; at = parent[at]) {
      if (++depth > static_cast<int>(parent.size())) {
        return {0, 0};
      }
      const NodeIndex above = setting.ranks[parent[at]];
      const NodeIndex below = setting.ranks[at];
      merit = {std::min(merit.first, reduce ? width[below][above] : width[above][below]),
               std::min(merit.second, -depth)};
    }
  }
  return merit;
}

Merit best_of_all_trees(const Setting& setting, std::size_t root, bool reduce) {
  const Capacities width = edge_widths(setting);
  Merit best{0, 0};
  for (std::vector<std::size_t> parent(setting.ranks.size());;) {
    best = std::max(best, merit_of(setting, width, parent, root, reduce));
    std::size_t digit = 0;
    for (; digit < parent.size() && (digit == root || ++parent[digit] == parent.size()); ++digit) {
      parent[digit] = 0;
    }
    if (digit == parent.size()) {
      return best;
    }
  }
}

void expect_tree(const Setting& setting, const TreeRequest& request, const Merit& best) {
  const SpanningTree tree = widest_tree(setting.topology, setting.ranks, request);
  const auto rank_of = [&](NodeIndex node) {
    return std::find(setting.ranks.begin(), setting.ranks.end(), node) - setting.ranks.begin();
  };
  std::vector<std::size_t> parent;
  for (const SpanningTree::Member& member : tree.members) {
    parent.push_back(rank_of(member.parent.value_or(tree.root)));
    const auto& siblings = tree.members[parent.back()].children;
    EXPECT_EQ(std::count(siblings.begin(), siblings.end(), member.device), member.device == tree.root ? 0 : 1);
  }
  EXPECT_EQ(tree.root, request.root.value_or(tree.root));
  EXPECT_EQ(Merit(tree.bandwidth.bytes_per_second(), -static_cast<int>(tree.depth)), best);
  EXPECT_EQ(merit_of(setting, edge_widths(setting), parent, rank_of(tree.root), request.reduce), best);
  EXPECT_TRUE(tree.optimal);
}

TEST(WidestTree, MatchesTheBestOfAllTrees) {
  std::mt19937 random(2);
  for (std::size_t round = 0; round < 150; ++round) {
    const Setting setting = random_fabric(random, {.ranks = 1 + round % 5, .one_way = round % 2 == 1});
    const bool reduce = round % 3 == 0;
    Merit best{0, 0};
    for (std::size_t root = 0; root < setting.ranks.size(); ++root) {
      const Merit merit = best_of_all_trees(setting, root, reduce);
      expect_tree(setting, {setting.ranks[root], reduce}, merit);
      best = std::max(best, merit);
    }
    expect_tree(setting, {.reduce = reduce}, best);
  }
}

TEST(WidestTree, ChildrenShareTheirParentsUplink) {
  const Topology box = load("dgx-h100");
  const SpanningTree tree = widest_tree(box, box.default_ranks());
  EXPECT_EQ(tree.bandwidth, 450_GBps);
  EXPECT_DOUBLE_EQ(tree.shared_bandwidth.bytes_per_second(), 450e9 / 7);
}

TEST(WidestTree, FindsTheMiddleOfALongLine) {
  const Topology line = load("line:20001");
  const SpanningTree tree = widest_tree(line, line.default_ranks());
  EXPECT_EQ(tree.depth, 10001);
  EXPECT_TRUE(tree.optimal);
}

TEST(BestRoute, PrefersAKnownLatencyAsAConnectionDoes) {
  Topology box;
  for (const char* id : {"from", "unknown", "known", "to"}) {
    box.add_node({.id = id, .kind = NodeKind::cpu});
  }
  for (const char* end : {"from", "to"}) {
    box.add_link(end, "unknown", {.bandwidth = 1_GBps});
    box.add_link(end, "known", {.bandwidth = 1_GBps, .latency = 1_us});
  }
  const Route route = best_route(box, "from", "to");
  EXPECT_EQ(route.latency, 2_us);
  EXPECT_EQ(route.route, connection(box, "from", "to").value_or(Connection()).route);
}

TEST(RouteCommands, PrintTheirKeysAndRefuseWhatIsNotThere) {
  EXPECT_TRUE(mentions(run_topoplan({"path", "dgx1-v100", "2", "gpu2", "--bytes", "1G", "--json"}).out,
                       R"({"route": ["gpu2"], "bandwidth": null, "latency": 0, "hops": 0, "relays": [])"));
  EXPECT_TRUE(mentions(run_topoplan({"tree", "dgx-h100", "--devices", "4,6", "--root", "1", "--json"}).out,
                       R"({"root": "gpu6", "parent": {"gpu4": "gpu6"})"));
  EXPECT_TRUE(mentions(run_topoplan({"ring", "dgx1-v100"}).out, "6 rings side by side at 25 GB/s each"));
  EXPECT_TRUE(refused(run_topoplan({"path", "dgx1-v100", "0", "gpu9"}), "unknown device 'gpu9'"));
  EXPECT_TRUE(refused(run_topoplan({"tree", "dgx1-v100", "--root", "8"}), "no rank 8"));
  EXPECT_TRUE(refused(run_topoplan({"tree", "dgx-h100", "--root", "nvs0"}), "not one of the ranks"));
}

}  // namespace
}  // namespace topoplan::test
