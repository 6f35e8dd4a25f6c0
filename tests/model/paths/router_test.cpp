#include "model/paths/router.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "model/helpers.hpp"
#include "support/random_fabric.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan::test {
namespace {

/// Floyd and Warshall's least sums of 1 / capacity, through nodes that forward.
Capacities cheapest_costs(const Setting& setting) {
  Capacities costs = capacities_of(setting);
  for (auto& row : costs) {
    std::transform(row.begin(), row.end(), row.begin(), [](double rate) { return rate > 0 ? 1 / rate : infinity; });
  }
  for (std::size_t via = 0; via < costs.size(); ++via) {
    for (std::size_t from = 0; passes_traffic(setting.topology.nodes()[via]) && from < costs.size(); ++from) {
      for (std::size_t to = 0; to < costs.size(); ++to) {
        costs[from][to] = std::min(costs[from][to], costs[from][via] + costs[via][to]);
      }
    }
  }
  return costs;
}

/// The cost of the router's route, which must be legal, or infinity if it has none.
double checked_cost(const Topology& topology, const Network& network, const Router& router, Rank from, Rank to) {
  Path path;
  if (!router.route(from, to, path)) {
    return infinity;
  }
  double cost = 0;
  NodeIndex at = network.ranks()[from];
  for (const ArcIndex index : path) {
    EXPECT_EQ(network.arc(index).from, at);
    EXPECT_TRUE(index == path.front() || passes_traffic(topology.nodes()[at]));
    at = network.arc(index).to;
    cost += 1 / network.arc(index).capacity;
  }
  EXPECT_EQ(at, network.ranks()[to]);
  return cost;
}

TEST(Router, FindsTheCheapestLegalRouteOnSmallGraphs) {
  for (int seed = 0; seed < 400 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting =
        random_fabric(random, {.ranks = 2 + random() % 6, .most_others = 8, .one_way = seed % 2 == 1});
    const Capacities best = cheapest_costs(setting);
    const Network network(setting.topology, setting.ranks);
    const Router router(network);
    for (Rank from = 0; from < network.rank_count(); ++from) {
      for (Rank ahead = 1; ahead < network.rank_count(); ++ahead) {
        const Rank to = (from + ahead) % network.rank_count();
        const double cost = checked_cost(setting.topology, network, router, from, to);
        const double least = best[setting.ranks[from]][setting.ranks[to]];
        // The router rounds each link's price down to a 64th of the widest link's.
        EXPECT_TRUE(cost >= least * (1 - 1e-9) && cost <= least * (1 + 1.0 / 64)) << cost << " against " << least;
      }
    }
  }
}

TEST(Router, JoinsAnyTwoRanksOfALargeCluster) {
  const Topology cluster = replicate(builtin("dgx-h100"), 100);
  const Network network(cluster, cluster.default_ranks());
  const Router router(network);
  std::mt19937 random(1);
  for (int pair = 0; pair < 1000; ++pair) {
    const auto from = static_cast<Rank>(random() % 800);
    const auto to = static_cast<Rank>((from + 1 + random() % 799) % 800);
    ASSERT_LT(checked_cost(cluster, network, router, from, to), infinity) << from << " to " << to;
  }
  EXPECT_DOUBLE_EQ(checked_cost(cluster, network, router, 8, 15), 2 / 450e9);
}

}  // namespace
}  // namespace topoplan::test
