#include "model/graph/rings.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "model/helpers.hpp"
#include "support/random_fabric.hpp"

namespace topoplan::test {
namespace {

std::vector<Rank> everyone(const Setting& setting) {
  std::vector<Rank> members(setting.ranks.size());
  std::iota(members.begin(), members.end(), 0);
  return members;
}

std::vector<Ring> rings_of(const Setting& setting, std::size_t most = 32) {
  return find_rings(Network(setting.topology, setting.ranks), everyone(setting), most);
}

/// What the rings carry in all when they run at one rate and share the links. Zero if one lacks a link.
double total_rate(const Setting& setting, const std::vector<Ring>& rings) {
  const std::vector<Rank> members = everyone(setting);
  std::map<std::pair<NodeIndex, NodeIndex>, int> uses;
  for (const Ring& ring : rings) {
    EXPECT_TRUE(std::is_permutation(ring.begin(), ring.end(), members.begin(), members.end()));
    for (std::size_t place = 0; place < ring.size(); ++place) {
      ++uses[{setting.ranks[ring[place]], setting.ranks[ring[(place + 1) % ring.size()]]}];
    }
  }
  const Capacities capacities = capacities_of(setting);
  double rate = rings.empty() ? 0 : infinity;
  for (const auto& [ends, times] : uses) {
    rate = std::min(rate, capacities[ends.first][ends.second] / times);
  }
  return rate * static_cast<double>(rings.size());
}

Setting whole(std::string_view name) {
  const Topology topology = builtin(name);
  return {topology, topology.default_ranks()};
}

TEST(Rings, FillEveryLinkOfRegularFabrics) {
  const std::map<std::string, double> rate_out_of_a_rank{{"dgx1-v100", 150e9}, {"line:2", 50e9},
                                                         {"ring:7", 100e9},    {"torus:3x5", 200e9},
                                                         {"torus:4x4", 200e9}, {"full-mesh:5", 200e9}};
  std::mt19937 random(1);
  for (const auto& [name, rate] : rate_out_of_a_rank) {
    const Setting setting = shuffled(random, whole(name));
    EXPECT_DOUBLE_EQ(total_rate(setting, rings_of(setting)), rate) << name;
  }
}

TEST(Rings, AreNoMoreThanAskedFor) {
  const Setting setting = whole("dgx1-v100");
  EXPECT_EQ(rings_of(setting, 1).size(), 1);
  EXPECT_LE(rings_of(setting, 3).size(), 3);
}

TEST(Rings, AreFoundWhereverOneExists) {
  int with_rings = 0;
  for (int seed = 0; seed < 150; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting =
        random_fabric(random, {.ranks = 2 + random() % 4, .most_others = 1, .one_way = seed % 2 == 1});
    double best_single = 0;
    Ring order = everyone(setting);
    do {
      best_single = std::max(best_single, total_rate(setting, {order}));
    } while (std::next_permutation(order.begin() + 1, order.end()));
    const std::vector<Ring> rings = rings_of(setting);
    ASSERT_EQ(rings.empty(), best_single == 0);
    ASSERT_EQ(total_rate(setting, rings) > 0, best_single > 0);
    with_rings += rings.empty() ? 0 : 1;
  }
  EXPECT_GT(with_rings, 50);
}

}  // namespace
}  // namespace topoplan::test
