#include "model/graph/cuts.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "model/helpers.hpp"
#include "support/brute_force.hpp"

namespace topoplan::test {
namespace {

TEST(Cuts, EqualTheWorstOfAllSetsOfNodes) {
  for (int seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 2 + random() % 5, .one_way = seed % 2 == 1});
    std::vector<NodeIndex> holders = setting.ranks;
    holders.resize(1 + random() % holders.size());
    const Network network(setting.topology, setting.ranks);
    const double outward = slowest_cut(setting, holders, Flow::outward);
    const double inward = slowest_cut(setting, holders, Flow::inward);
    ASSERT_NEAR(tightest_cut(network, holders).seconds_per_byte / outward, 1, 1e-8);
    ASSERT_NEAR(tightest_cut(network.reversed(), holders).seconds_per_byte / inward, 1, 1e-8);
  }
}

// Switches with this many ports take a short cut that small graphs never reach.
TEST(Cuts, FindTheUplinkOfLargeSwitches) {
  for (const double oversubscription : {1, 2, 8}) {
    const Topology tree = builtin("fat-tree:3x32:" + std::to_string(static_cast<int>(oversubscription)));
    const Network network(tree, tree.default_ranks());
    const double into_a_rank = 95.0 / 96 / 50e9;
    const double into_a_leaf = 64.0 / 96 / (32 * 50e9 / oversubscription);
    EXPECT_NEAR(tightest_cut(network, network.ranks()).seconds_per_byte / std::max(into_a_rank, into_a_leaf), 1, 1e-8);
  }
  const Topology starved = builtin("fat-tree:3x32:64");
  const Network network(starved, starved.default_ranks());
  const Cut cut = tightest_cut(network, network.ranks());
  EXPECT_NEAR(cut.seconds_per_byte * 25e9, 64.0 / 96, 1e-8);
  EXPECT_EQ(cut.arcs.size(), 1);
}

}  // namespace
}  // namespace topoplan::test
