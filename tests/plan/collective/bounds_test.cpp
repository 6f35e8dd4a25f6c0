#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "plan/collective/checks.hpp"
#include "support/brute_force.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"
#include "topoplan/pick.hpp"

namespace topoplan::test {
namespace {

/// Any count of ranks up to 8 divides it.
constexpr Bytes even_size{840};

/// Whether some rank has no way left to another once the plan's bottleneck is taken out.
bool bottleneck_separates(const Setting& setting, const Limit& plan) {
  Capacities open = capacities_of(setting);
  for (const LimitingLink& link : plan.bottleneck) {
    EXPECT_DOUBLE_EQ(link.bandwidth.bytes_per_second(), open[link.from][link.to]);
    open[link.from][link.to] = 0;
  }
  for (std::size_t via = 0; via < open.size(); ++via) {
    for (auto& row : open) {
      for (std::size_t to = 0; to < open.size(); ++to) {
        row[to] = std::max(row[to], std::min(row[via], open[via][to]));
      }
    }
  }
  return std::any_of(setting.ranks.begin(), setting.ranks.end(), [&](NodeIndex from) {
    return std::any_of(setting.ranks.begin(), setting.ranks.end(),
                       [&](NodeIndex to) { return from != to && open[from][to] == 0; });
  });
}

void expect_exact_bound(const Setting& setting, Collective collective, std::size_t root) {
  SCOPED_TRACE(to_string(collective));
  const bool rooted = collective == Collective::broadcast || collective == Collective::reduce;
  const bool gathers = collective == Collective::reducescatter || collective == Collective::reduce;
  const auto holders = rooted ? std::vector{setting.ranks[root]} : setting.ranks;
  const double limit = 840 * slowest_cut(setting, holders, gathers ? Flow::inward : Flow::outward);
  const PlanRequest request{
      .collective = collective, .size = even_size, .ranks = setting.ranks, .root = root, .time_limit = Duration()};
  const Plan found = plan(setting.topology, request);
  EXPECT_NEAR(found.limit_seconds / limit, 1, 1e-8);
  const Limit unplanned = topoplan::limit(setting.topology, request);
  EXPECT_NEAR(unplanned.limit_seconds / limit, 1, 1e-8);
  EXPECT_NEAR((even_size / unplanned.limit_bandwidth).seconds() / limit, 1, 1e-8);
  EXPECT_TRUE(bottleneck_separates(setting, unplanned));

  // The links named are a cut, and a whole number of the holders' shares for each group that ties fills them for just
  // that long.
  EXPECT_TRUE(bottleneck_separates(setting, found));
  double shares = 0;
  for (const LimitingLink& link : found.bottleneck) {
    shares += link.bandwidth.bytes_per_second() * limit / 840 * static_cast<double>(holders.size());
  }
  const double groups = found.bottleneck_reason.starts_with("each of") ? static_cast<double>(setting.ranks.size()) : 1;
  EXPECT_NEAR(shares, std::clamp(std::round(shares), 1.0, groups * static_cast<double>(holders.size())), 1e-6);
}

TEST(Bounds, EqualBruteForceAndNameTheirCut) {
  for (int seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 2 + random() % 5, .one_way = seed % 2 == 1});
    for (const Collective collective :
         {Collective::allgather, Collective::reducescatter, Collective::broadcast, Collective::reduce}) {
      expect_exact_bound(setting, collective, random() % setting.ranks.size());
    }
  }
}

TEST(Bounds, AreTheSameWithoutAPlanAndForPickedDevices) {
  const Topology cluster = damaged(replicate(load("dgx-a100"), 6), {.without = {"node1/nic2"}});
  for (const Collective collective : {Collective::allreduce, Collective::allgather, Collective::alltoall}) {
    const PlanRequest request{.collective = collective, .size = 48_MiB, .search = false};
    const Limit found = limit(cluster, request);
    EXPECT_DOUBLE_EQ(found.limit_seconds, plan(cluster, request).limit_seconds);
    EXPECT_EQ(found.limit_bandwidth, pick(cluster, {.count = 48, .collective = collective}).limit);
  }
  EXPECT_EQ(limit(cluster, {.size = 1_GiB, .ranks = {cluster.default_ranks().front()}}).limit_seconds, 0);
}

// A bound is for all schedules, so that of one search must hold against the schedules of every other.
TEST(Bounds, OfAllreduceAndAlltoallAreNeverBeaten) {
  for (int seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting =
        random_fabric(random, {.ranks = 2 + random() % 5, .one_way = seed % 2 == 1, .aggregation = seed % 3 == 0});
    for (const Collective collective : {Collective::allreduce, Collective::alltoall}) {
      double highest_limit = 0;
      double least_load = INFINITY;
      for (const std::string_view algorithm : algorithm_names()) {
        auto planner = try_planner(
            setting.topology, {.collective = collective, .ranks = setting.ranks, .algorithm = std::string(algorithm)});
        if (planner) {
          const Plan found = planner->plan(even_size * 64);
          const Schedule schedule = found.schedule();
          ASSERT_TRUE(verify(setting.topology, schedule).valid) << algorithm;
          highest_limit = std::max(highest_limit, found.limit_seconds);
          least_load = std::min(least_load, load_of(setting, schedule));
        }
      }
      EXPECT_GT(highest_limit, 0);
      EXPECT_LE(highest_limit, least_load * (1 + 1e-9)) << to_string(collective);
    }
  }
}

TEST(Bounds, OfAlltoallFindTheBisectionOfADamagedTorus) {
  const Topology torus = damaged(boxes_of("torus:6x12").topology, {.without = {"0:1"}});
  const Plan found = plan(torus, {.collective = Collective::alltoall, .size = 72_MB, .algorithm = "tree"});
  // Between the halves, 36 x 36 blocks cross at most 12 links.
  EXPECT_GE(found.limit_seconds, (1_MB * 36 * 36 / (50_GBps * 12)).seconds() * (1 - 1e-9));
  EXPECT_LE(found.limit_seconds, found.load_seconds);
}

TEST(Bounds, AreTheTextbookOnesBehindASwitch) {
  const Setting setting = aggregating_tree(1, 5);
  const auto port_times = [&](Collective collective, bool aggregation) {
    const PlanRequest request{.collective = collective, .size = 50_MB, .aggregation = aggregation};
    return plan(setting.topology, request).limit_seconds / 1e-3;
  };
  EXPECT_NEAR(port_times(Collective::allreduce, false), 2 * 4.0 / 5, 1e-9);
  EXPECT_NEAR(port_times(Collective::allreduce, true), 1, 1e-9);
  EXPECT_NEAR(port_times(Collective::alltoall, false), 4.0 / 5, 1e-9);
  EXPECT_NEAR(port_times(Collective::allgather, true), 4.0 / 5, 1e-9);
  EXPECT_NEAR(port_times(Collective::broadcast, true), 1, 1e-9);
}

}  // namespace
}  // namespace topoplan::test
