#include <gtest/gtest.h>

#include <map>
#include <set>

#include "plan/collective/checks.hpp"

namespace topoplan::test {
namespace {

/// Checks every algorithm that suits the setting for every collective, and returns which those were.
std::map<Collective, std::set<std::string_view>> check_all(std::mt19937& random, const Setting& setting) {
  constexpr std::array awkward_sizes{0_B, 1_B, 7_B, 1001_B, 4100_B};
  const std::size_t ranks = setting.ranks.size();
  std::map<Collective, std::set<std::string_view>> suited;
  for (const Collective collective : all_collectives) {
    for (const std::string_view algorithm : algorithm_names()) {
      // Dear messages keep schedules short. Free ones make them long, so they are for few ranks.
      const Duration message_cost = ranks <= 5 && random() % 8 == 0 ? Duration() : 1_us;
      const PlanRequest request{.collective = collective,
                                .ranks = setting.ranks,
                                .root = random() % ranks,
                                .algorithm = std::string(algorithm),
                                .message_cost = message_cost,
                                .time_limit = 20_ms,
                                .ideal = random() % 2 == 0};
      auto planner = try_planner(setting.topology, request);
      if (!planner) {
        continue;
      }
      suited[collective].insert(algorithm);
      const Bytes pipelined = random() % 2 == 0 ? Bytes(ranks * 8 * 12'501) : Bytes((1U << 20U) + random() % 16);
      for (const Bytes size : {awkward_sizes.at(random() % awkward_sizes.size()), pipelined}) {
        const Plan plan = planner->plan(size);
        EXPECT_EQ(plan.algorithm, ranks == 1 || size == Bytes() ? "none" : algorithm);
        expect_sound(setting, request, plan);
      }
    }
    EXPECT_TRUE(suited[collective].contains("packing")) << to_string(collective);
  }
  return suited;
}

class OnASwitch : public testing::TestWithParam<std::size_t> {};

TEST_P(OnASwitch, TheClassicAlgorithmsAllRunAndAreRight) {
  std::mt19937 random(GetParam());
  auto suited = check_all(random, shuffled(random, aggregating_tree(1, GetParam())));
  for (const Collective collective : all_collectives) {
    EXPECT_TRUE(suited[collective].contains("direct"));
    for (const std::string_view algorithm : {"ring", "halving-doubling"}) {
      EXPECT_TRUE(collective == Collective::alltoall || suited[collective].contains(algorithm)) << algorithm;
    }
  }
  for (const std::string_view algorithm : {"tree", "double-tree", "recursive-doubling", "in-switch"}) {
    EXPECT_TRUE(suited[Collective::allreduce].contains(algorithm)) << algorithm;
  }
}

INSTANTIATE_TEST_SUITE_P(Ranks, OnASwitch, testing::Values(1, 2, 3, 5, 6, 7, 12), testing::PrintToStringParamName());

struct Machine {
  std::string_view name;
  std::size_t boxes = 1;
  std::size_t devices_per_box = 0;

  friend std::ostream& operator<<(std::ostream& out, const Machine& machine) {
    return out << machine.name << " x" << machine.boxes;
  }
};

class OnAMachine : public testing::TestWithParam<Machine> {};

TEST_P(OnAMachine, EveryAlgorithmIsRightInAnyOrder) {
  const auto [name, boxes, devices_per_box] = GetParam();
  const Setting setting = boxes_of(name, boxes, devices_per_box);
  std::mt19937 random(setting.ranks.size());
  check_all(random, setting);
  auto suited = check_all(random, shuffled(random, setting));
  for (const Collective collective : all_collectives) {
    EXPECT_TRUE(boxes == 1 || suited[collective].contains("hierarchical")) << to_string(collective);
  }
}

INSTANTIATE_TEST_SUITE_P(Machines, OnAMachine,
                         testing::Values(Machine{"dgx1-v100"}, Machine{"dgx1-v100", 1, 5}, Machine{"mi250", 1, 7},
                                         Machine{"gh200-quad", 3, 3}, Machine{"dgx-h100", 5, 2},
                                         Machine{"dgx-a100", 2, 5}, Machine{"line:5"}, Machine{"ring:7"},
                                         Machine{"torus:3x3"}, Machine{"full-mesh:6"}, Machine{"fat-tree:3x3:2"}));

TEST(Algorithms, AreRightUnderTwoTiersOfAggregatingSwitches) {
  std::mt19937 random(1);
  for (const auto& [leaves, gpus] : {std::pair(2, 2), std::pair(3, 2), std::pair(2, 5), std::pair(3, 1)}) {
    auto suited = check_all(random, shuffled(random, aggregating_tree(leaves, gpus)));
    EXPECT_TRUE(suited[Collective::allreduce].contains("in-switch"));
  }
}

TEST(Algorithms, SpreadASumFromTheSwitchThatGatheredIt) {
  // One switch is the nearer on the way up, and the other on the way down.
  Setting setting = aggregating_tree(1, 3);
  const NodeIndex leaf = setting.topology.index("leaf0");
  const NodeIndex spine = setting.topology.index("spine");
  for (const NodeIndex gpu : setting.ranks) {
    setting.topology.add_link(gpu, spine, {.bandwidth = 50_GBps});
    setting.topology.add_link(gpu, leaf, {.bandwidth = 50_GBps, .directed = true});
    setting.topology.add_link(spine, gpu, {.bandwidth = 50_GBps, .directed = true});
  }
  const PlanRequest request{.size = 1_KiB, .algorithm = "in-switch"};
  expect_sound(setting, request, plan(setting.topology, request));
}

TEST(Algorithms, AreRightOnBoxesOfUnequalSize) {
  std::mt19937 random(1);
  Setting setting = boxes_of("dgx-h100", 3, 4);
  setting.ranks.erase(setting.ranks.begin() + 1, setting.ranks.begin() + 4);
  setting.ranks.pop_back();
  check_all(random, setting);
  check_all(random, shuffled(random, setting));
}

class OnRandomGraphs : public testing::TestWithParam<std::tuple<bool, bool>> {};

TEST_P(OnRandomGraphs, EveryAlgorithmIsRight) {
  const auto [one_way, aggregation] = GetParam();
  for (int seed = 0; seed < 12 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed + (aggregation ? 100'000 : 0));
    check_all(random,
              random_fabric(random, {.ranks = 2 + random() % 6, .one_way = one_way, .aggregation = aggregation}));
  }
}

INSTANTIATE_TEST_SUITE_P(OneWayAndAggregation, OnRandomGraphs, testing::Combine(testing::Bool(), testing::Bool()));

}  // namespace
}  // namespace topoplan::test
