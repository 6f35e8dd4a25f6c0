#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "model/helpers.hpp"
#include "plan/collective/checks.hpp"

namespace topoplan::test {
namespace {

void expect_same(const Plan& a, const Plan& b) {
  EXPECT_EQ(a.algorithm, b.algorithm);
  EXPECT_EQ(a.seconds, b.seconds);
  EXPECT_EQ(a.limit_seconds, b.limit_seconds);
  EXPECT_TRUE(same_steps(a.schedule(), b.schedule()));
}

TEST(Planner, GivesEachSizeThePlanThatItWouldGetAlone) {
  for (int seed = 0; seed < 24 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 3 + random() % 4, .one_way = seed / 6 % 2 == 1});
    PlanRequest request{.collective = all_collectives.at(seed % 6), .ranks = setting.ranks, .root = 1};
    Planner planner(setting.topology, request);
    for (const Bytes size : {4_MiB, 0_B, 1001_B, 64_KiB}) {
      request.size = size;
      const Plan shared = planner.plan(size);
      expect_same(shared, plan(setting.topology, request));
      expect_sound(setting, request, shared);
    }
  }
}

TEST(Planner, ChoosesNothingSlowerThanAForcedAlgorithm) {
  const Setting setting = boxes_of("dgx1-v100", 1, 6);
  for (const Collective collective : all_collectives) {
    for (const Bytes size : {1_KiB, 3_MiB}) {
      PlanRequest request{.collective = collective, .size = size, .ranks = setting.ranks, .ideal = true};
      const double best = plan(setting.topology, request).seconds;
      for (const std::string_view algorithm : algorithm_names()) {
        request.algorithm = algorithm;
        if (auto forced = try_planner(setting.topology, request)) {
          EXPECT_LE(best, forced->plan(size).seconds * 1.02) << to_string(collective) << " by " << algorithm;
        }
      }
    }
  }
}

TEST(Planner, ListsEachOtherAlgorithmOnceAndFastestFirst) {
  const Plan best = plan(builtin("dgx1-v100"), {.size = 1_MiB, .ideal = true});
  std::set<std::string> names{best.algorithm};
  double previous = best.seconds;
  for (const Timed& other : best.alternatives) {
    EXPECT_TRUE(names.insert(other.algorithm).second);
    EXPECT_GE(other.seconds, std::exchange(previous, other.seconds));
  }
  EXPECT_GE(names.size(), 5);
}

TEST(Planner, WithNoTimeStillGivesARightPlanAndATrueBound) {
  int cut_short = 0;
  for (int seed = 0; seed < 12; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 7, .one_way = seed >= 6});
    PlanRequest request{
        .collective = all_collectives.at(seed % 6), .size = 7_MiB, .ranks = setting.ranks, .ideal = true};
    const Plan patient = plan(setting.topology, request);
    request.time_limit = Duration();
    const Plan hurried = plan(setting.topology, request);
    expect_sound(setting, request, hurried);
    EXPECT_LE(hurried.limit_seconds, patient.load_seconds * (1 + 1e-9));
    EXPECT_FALSE(patient.search_cut_short);
    EXPECT_TRUE(hurried.search_cut_short || hurried.seconds <= patient.seconds * 1.02);
    cut_short += hurried.search_cut_short ? 1 : 0;
  }
  EXPECT_GT(cut_short, 0);
}

TEST(Planner, ReportsProgressAndGivesUpWhenThatThrows) {
  const Setting setting = boxes_of("dgx1-v100", 1, 5);
  std::vector<double> shares;
  PlanRequest request{.size = 1_MiB, .ranks = setting.ranks, .algorithm = "packing"};
  request.progress = [&](double share) { shares.push_back(share); };
  plan(setting.topology, request);
  ASSERT_FALSE(shares.empty());
  EXPECT_TRUE(std::all_of(shares.begin(), shares.end(), [](double share) { return share > 0 && share < 1 + 1e-9; }));
  request.progress = [](double /*share*/) { throw Error("enough"); };
  EXPECT_REFUSED(plan(setting.topology, request), "enough");
}

TEST(Planner, StatesBandwidthsAsNcclTestsDo) {
  const std::array bus_factors{1.5, 0.75, 0.75, 1.0, 1.0, 0.75};
  for (std::size_t number = 0; number < all_collectives.size(); ++number) {
    const Plan found = plan(builtin("switch:4"), {.collective = all_collectives.at(number), .size = 1_MB});
    EXPECT_DOUBLE_EQ(found.algorithm_bandwidth().bytes_per_second(), 1e6 / found.seconds);
    EXPECT_DOUBLE_EQ(found.bus_bandwidth().bytes_per_second(), 1e6 / found.seconds * bus_factors.at(number));
    EXPECT_DOUBLE_EQ(found.efficiency(), found.limit_seconds / found.seconds);
  }
  const Plan idle = plan(builtin("switch:4"), {.size = 1_MB, .ranks = {2}});
  EXPECT_EQ(idle.efficiency(), 1);
  EXPECT_EQ(idle.bus_bandwidth(), Bandwidth());
}

TEST(Planner, NeedsOnlyTheDirectionsThatTheCollectiveUses) {
  Setting setting{loose_gpus(3), {0, 1, 2}};
  setting.topology.add_link(0, 1, {.bandwidth = 50_GBps, .directed = true});
  setting.topology.add_link(1, 2, {.bandwidth = 25_GBps, .directed = true});
  for (const PlanRequest& request : {PlanRequest{.collective = Collective::broadcast, .size = 1_MiB, .root = 0},
                                     PlanRequest{.collective = Collective::reduce, .size = 1_MiB, .root = 2}}) {
    expect_sound(setting, request, plan(setting.topology, request));
  }
  EXPECT_REFUSED(plan(setting.topology, {.collective = Collective::broadcast, .root = 1}),
                 "'gpu1' cannot reach 'gpu0'");
  EXPECT_REFUSED(plan(setting.topology, {.collective = Collective::reduce}), "'gpu1' cannot reach 'gpu0'");
  EXPECT_REFUSED(plan(setting.topology, {.collective = Collective::allgather}), "'gpu1' cannot reach 'gpu0'");
}

TEST(Planner, NeedsOnlyTheBandwidthsThatItCouldUse) {
  Topology topology = builtin("line:3");
  topology.add_link(0, topology.add_node({.id = "spare", .kind = NodeKind::nic}), {});
  topology.add_link(0, 1, {.status = LinkStatus::inactive});
  topology.add_link(0, 2, {});
  EXPECT_GT(plan(topology, {.size = 1_KiB, .ranks = {0, 1}}).seconds, 0);
  EXPECT_REFUSED(plan(topology, {.size = 1_KiB}), "bandwidth is unknown");
}

TEST(Planner, RefusesImpossibleRequests) {
  const Topology star = builtin("switch:4");
  EXPECT_REFUSED(plan(Topology(), {}), "no ranks");
  EXPECT_REFUSED(plan(star, {.ranks = {0, 1, 0}}), "is a rank twice");
  EXPECT_REFUSED(plan(star, {.ranks = {0, 99}}), "node 99");
  EXPECT_REFUSED(plan(aggregating_tree(1, 2).topology, {.ranks = {0, 2}}), "'spine' is a switch");
  EXPECT_REFUSED(plan(star, {.collective = Collective::reduce, .root = 4}), "0 to 3");
  EXPECT_REFUSED(plan(star, {.algorithm = "magic"}), "no algorithm 'magic'");
  EXPECT_REFUSED(plan(star, {.algorithm = "in-switch"}), "a switch that can reduce");
  EXPECT_REFUSED(plan(star, {.message_cost = Duration(-1)}), "zero or more");
  EXPECT_REFUSED(plan(star, {.time_limit = Duration(NAN)}), "zero or more");
  EXPECT_REFUSED(plan(star, {.size = Bytes(~std::uint64_t{0})}), "at most");
  EXPECT_REFUSED(plan(builtin("line:3"), {.ranks = {0, 2}}), "cannot reach");
  EXPECT_REFUSED(plan(star, {.size = 1_KiB}).schedule_for(4), "no rank 4");
  EXPECT_REFUSED(Plan().schedule(), "did not come from");
}

TEST(Planner, UnrollsOneRankOfAScheduleTooLargeToUnrollWhole) {
  const Topology star = builtin("switch:5000");
  const Plan found = plan(star, {.collective = Collective::allgather, .size = 5_MB, .algorithm = "ring"});
  EXPECT_REFUSED(found.schedule(), "the limit is 10000000");
  const Schedule own = found.schedule_for(17);
  std::uint64_t received = 0;
  for (const Step& step : own.steps) {
    received += own.routes[step.route].back() == own.ranks[17] ? step.bytes : 0;
  }
  EXPECT_EQ(received, 4999 * 1000);
}

}  // namespace
}  // namespace topoplan::test
