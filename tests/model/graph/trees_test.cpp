#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>

#include "model/graph/arborescence.hpp"
#include "model/graph/disjoint_trees.hpp"
#include "model/helpers.hpp"
#include "model/structure/symmetry.hpp"
#include "support/brute_force.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::test {
namespace {

using Matrix = std::vector<std::vector<double>>;

bool spans(const Network& network, const Tree& tree, NodeIndex root) {
  std::set<NodeIndex> reached{root};
  for (std::size_t edge = 0; edge < tree.edge_count(); ++edge) {
    if (!reached.contains(network.arc(tree.path(edge).front()).from) ||
        !reached.insert(network.arc(tree.path(edge).back()).to).second) {
      return false;
    }
  }
  return reached == std::set(network.ranks().begin(), network.ranks().end());
}

Matrix distances(const Network& network, const std::vector<double>& prices) {
  Matrix distance(network.node_count(), std::vector(network.node_count(), infinity));
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    distance[network.arc(arc).from][network.arc(arc).to] = prices[arc];
  }
  for (NodeIndex via = 0; via < distance.size(); ++via) {
    for (auto& row : distance) {
      for (NodeIndex to = 0; to < distance.size(); ++to) {
        row[to] = std::min(row[to], row[via] + distance[via][to]);
      }
    }
  }
  return distance;
}

/// Every tree has an order in which each rank hangs from an earlier one.
double cheapest_of_all_orders(const Matrix& distance, std::vector<NodeIndex> ranks) {
  double cheapest = infinity;
  std::sort(ranks.begin() + 1, ranks.end());
  do {
    double cost = 0;
    for (std::size_t child = 1; child < ranks.size(); ++child) {
      double entry = infinity;
      for (std::size_t parent = 0; parent < child; ++parent) {
        entry = std::min(entry, distance[ranks[parent]][ranks[child]]);
      }
      cost += entry;
    }
    cheapest = std::min(cheapest, cost);
  } while (std::next_permutation(ranks.begin() + 1, ranks.end()));
  return cheapest;
}

TEST(Arborescences, AreTheCheapestOfAllTrees) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 2 + random() % 5, .one_way = seed % 2 == 1});
    const Network network(setting.topology, setting.ranks);
    std::vector<double> prices(network.arcs().size());
    std::generate(prices.begin(), prices.end(), [&] { return random() % 9; });
    const Tree tree = Arborescences(network, prices, 0).from(0);
    double cost = 0;
    for (const ArcIndex arc : tree.arcs()) {
      cost += prices[arc];
    }
    ASSERT_TRUE(spans(network, tree, setting.ranks[0]));
    ASSERT_EQ(cost, cheapest_of_all_orders(distances(network, prices), setting.ranks));
  }
}

Setting random_mesh(std::mt19937& random) {
  Setting mesh;
  const std::size_t count = 2 + random() % 7;
  for (NodeIndex node = 0; node < count; ++node) {
    mesh.ranks.push_back(mesh.topology.add_node({.id = std::to_string(node), .kind = NodeKind::cuda}));
    for (NodeIndex other = 0; other < node; ++other) {
      if (other + 1 == node || random() % 2 == 0) {
        mesh.topology.add_link(other, node, {.bandwidth = 1_GBps * static_cast<double>(1 + random() % 3)});
      }
    }
  }
  return mesh;
}

TEST(DisjointTrees, AreAsManyAsTheNarrowestCutHasLanes) {
  for (int seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting mesh = random_mesh(random);
    const Network network(mesh.topology, mesh.ranks);
    const std::size_t lanes = std::lround(1e-9 / slowest_cut(mesh, {mesh.ranks[0]}, Flow::outward));
    const auto trees = disjoint_trees(network, 0, lanes, 1e9);
    ASSERT_EQ(trees.size(), lanes);
    std::map<ArcIndex, double> used;
    for (const Tree& tree : trees) {
      ASSERT_TRUE(spans(network, tree, mesh.ranks[0]));
      for (const ArcIndex arc : tree.arcs()) {
        ASSERT_LE(used[arc] += 1e9, network.arc(arc).capacity);
      }
    }
    ASSERT_TRUE(disjoint_trees(network, 0, lanes + 1, 1e9).empty());
  }
}

TEST(Symmetry, IsFoundInAnyOrderAndLostWithOneSlowLink) {
  const auto uniform = [](const Setting& job) {
    return find_uniform_torus(job.topology, Network(job.topology, job.ranks)).has_value();
  };
  std::mt19937 random(1);
  for (const char* name : {"torus:5x7", "torus:2x6", "torus:3x4x5", "ring:9"}) {
    const Topology torus = builtin(name);
    EXPECT_TRUE(uniform(shuffled(random, {torus, torus.default_ranks()}))) << name;
    EXPECT_FALSE(uniform({damaged(torus, {.slowed = {"0:1=50%"}}), torus.default_ranks()})) << name;
    EXPECT_FALSE(uniform({damaged(torus, {.without = {"0:1"}}), torus.default_ranks()})) << name;
  }
}

}  // namespace
}  // namespace topoplan::test
