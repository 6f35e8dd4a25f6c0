#include "plan/congestion/tree_packing.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "plan/congestion/every_tree.hpp"
#include "support/random_fabric.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {

using namespace planner::congestion;

namespace {

constexpr double port_rate = 400e9;

struct PackedTrees {
  double time = 0;
  std::uint32_t height = 0;
  std::size_t count = 0;
  double work = 0;
};

std::vector<Commodity> commodities_in(const Network& network, const PackingRequest& request) {
  std::vector<Commodity> commodities;
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    if (const double amount = request.amounts[rank]; amount > 0) {
      commodities.push_back(
          {.source = network.ranks()[rank], .amount = amount, .there_and_back = request.there_and_back});
    }
  }
  return commodities;
}

PackedTrees pack_and_replay(const Network& network, const PackingRequest& request, Duration limit = Duration(2)) {
  Budget budget(limit);
  PackedTrees packed{.work = budget.left()};
  const auto trees = pack_trees(network, request, budget);
  packed.work -= budget.left();
  std::vector<double> loads = request.background;
  for (const Commodity& commodity : commodities_in(network, request)) {
    replay_trees(network, commodity, trees.at(network.rank_of(commodity.source)), loads);
  }
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    EXPECT_EQ(trees.at(rank).empty(), request.amounts[rank] == 0);
    for (const WeightedTree& weighted : trees[rank]) {
      packed.height = std::max(packed.height, weighted.tree.height());
      ++packed.count;
    }
  }
  packed.time = busiest_time(network, loads);
  return packed;
}

/// The first ranks' ports run at `shares` of the full rate.
Network switched_box(NodeIndex ranks, bool aggregates, const std::vector<double>& shares = {}) {
  Topology box;
  for (NodeIndex rank = 0; rank < ranks; ++rank) {
    box.add_node({.id = "gpu" + std::to_string(rank), .kind = NodeKind::cuda});
  }
  box.add_node({.id = "switch", .kind = NodeKind::switch_, .aggregates = aggregates});
  for (NodeIndex rank = 0; rank < ranks; ++rank) {
    box.add_link(rank, ranks, {.bandwidth = Bandwidth(port_rate * (rank < shares.size() ? shares[rank] : 1))});
  }
  return {box, box.default_ranks()};
}

std::vector<double> uneven_amounts(std::mt19937& random, std::size_t ranks) {
  std::vector<double> amounts(ranks);
  for (double& amount : amounts) {
    amount = 1e9 * static_cast<double>(random() % 8);
  }
  amounts[random() % ranks] += 1e9;
  return amounts;
}

TEST(PackTrees, ComesNearTheOptimumOnTinyFabrics) {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 4, .most_others = 2, .one_way = trial % 3 == 0});
    const Network network(setting.topology, setting.ranks);
    PackingRequest request{uneven_amounts(random, 4), {}, trial % 3 == 1};
    if (trial % 2 == 0) {
      request.background = uneven_amounts(random, network.arcs().size());
    }
    const double least = least_congestion(network, commodities_in(network, request), request.background);
    const double time = pack_and_replay(network, request).time;
    EXPECT_GE(time, least * (1 - 1e-5));
    EXPECT_LE(time, least * 1.02);
  }
}

// Behind one switch each rank must take in what the others hold, and a sum crosses 2 (n - 1) of the n ports.
TEST(PackTrees, OneSwitchNeedsTwoLevels) {
  std::mt19937 random(2);
  for (const NodeIndex ranks : {8, 8, 8, 8, 72}) {
    const Network network = switched_box(ranks, false);
    for (const bool there_and_back : {false, true}) {
      const PackingRequest request{uneven_amounts(random, ranks), {}, there_and_back};
      const double total = std::accumulate(request.amounts.begin(), request.amounts.end(), 0.0);
      const double bytes = there_and_back ? total * 2 * (ranks - 1) / ranks : total - std::ranges::min(request.amounts);
      const PackedTrees packed = pack_and_replay(network, request);
      EXPECT_LE(packed.time, 1.02 * bytes / port_rate);
      EXPECT_LE(packed.height, 2U);
      EXPECT_LE(packed.count, 3 * ranks);
    }
  }
}

// A slow rank must still take in everything, but need relay nothing.
TEST(PackTrees, SlowRanksInARackOnlyReceive) {
  std::mt19937 random(4);
  for (const std::vector<double>& shares : {std::vector{0.5}, {0.94, 0.94, 0.94}, {0.3, 0.7, 0.8, 0.9}}) {
    const Network network = switched_box(72, false, shares);
    const double ports = std::accumulate(shares.begin(), shares.end(), 72 - static_cast<double>(shares.size()));
    for (const bool there_and_back : {false, true}) {
      const PackingRequest request{uneven_amounts(random, 72), {}, there_and_back};
      const double total = std::accumulate(request.amounts.begin(), request.amounts.end(), 0.0);
      const double bytes = std::max(total * 71 * (there_and_back ? 2 : 1) / ports,
                                    (total - (there_and_back ? 0 : request.amounts[0])) / shares[0]);
      const PackedTrees packed = pack_and_replay(network, request, Duration(0.1));
      EXPECT_LE(packed.time, 1.03 * bytes / port_rate);
      EXPECT_LE(packed.height, 3U);
      EXPECT_LE(packed.count, 3U * 72);
    }
  }
}

// Every GPU takes in seven amounts over 150 GB/s of NVLink, and the farthest is two links away.
TEST(PackTrees, ACubeMeshNeedsTwoLevels) {
  const Topology box = load("dgx1-v100");
  const PackedTrees packed = pack_and_replay(Network(box, box.default_ranks()), {std::vector(8, 1e9), {}});
  EXPECT_LE(packed.time, 7e9 / 150e9);
  EXPECT_EQ(packed.height, 2U);
}

TEST(PackTrees, AnAggregatingSwitchSumsEachByteOnce) {
  std::mt19937 random(3);
  const PackingRequest request{uneven_amounts(random, 72), {}, true};
  const PackedTrees packed = pack_and_replay(switched_box(72, true), request);
  const double total = std::accumulate(request.amounts.begin(), request.amounts.end(), 0.0);
  EXPECT_NEAR(packed.time * port_rate / total, 1, 1e-6);
  EXPECT_EQ(packed.height, 2U);
  EXPECT_LE(packed.count, 72U);
}

TEST(PackTrees, StopsAtItsTarget) {
  const Network network = switched_box(8, false);
  PackingRequest request{{7e9, 0, 0, 0, 0, 0, 0, 0}, {}};
  const PackedTrees best = pack_and_replay(network, request);
  request.target = 7 * 7e9 / port_rate;
  const PackedTrees direct = pack_and_replay(network, request);
  EXPECT_EQ(direct.count, 1U);
  EXPECT_EQ(direct.height, 1U);
  request.target = 3 * 7e9 / port_rate;
  const PackedTrees enough = pack_and_replay(network, request);
  EXPECT_LE(enough.time, request.target * (1 + 1e-5));
  EXPECT_LT(direct.work, enough.work);
  EXPECT_LT(enough.work, best.work);
}

TEST(PackTrees, NeedsNoBudgetAndNoAmounts) {
  const Network network = switched_box(3, false);
  EXPECT_EQ(pack_and_replay(network, {{1e9, 0, 2e9}, {}}, Duration()).count, 2U);
  EXPECT_EQ(pack_and_replay(network, {{0, 0, 0}, {}}).count, 0U);
}

}  // namespace
}  // namespace topoplan::test
