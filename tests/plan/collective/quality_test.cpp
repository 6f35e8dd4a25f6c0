#include <fmt/format.h>
#include <gtest/gtest.h>

#include "plan/collective/checks.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

/// The rate that a large collective's busiest link allows, in GB/s.
double sustained_rate(const Setting& setting, PlanRequest request) {
  request.size = 240_MB;
  request.ideal = true;
  request.ranks = setting.ranks;
  const Plan found = plan(setting.topology, request);
  expect_sound(setting, request, found);
  EXPECT_GT(found.efficiency(), 0.9);
  return 0.24 / load_of(setting, found.schedule());
}

Setting nvlinks_of(Setting setting) {
  Topology topology;
  for (const Node& node : setting.topology.nodes()) {
    topology.add_node(node);
  }
  for (const Link& link : setting.topology.links()) {
    if (link.kind == LinkKind::nvlink) {
      topology.add_link(link);
    }
  }
  return {topology, std::move(setting.ranks)};
}

TEST(Quality, AllreduceOnPartOfACubeMeshBeatsReduceScatterThenAllgather) {
  EXPECT_NEAR(sustained_rate(nvlinks_of(boxes_of("dgx1-v100", 1, 6)), {}), 62.5, 0.3);
  EXPECT_NEAR(sustained_rate(nvlinks_of(boxes_of("dgx1-v100", 1, 5)), {}), 50, 0.25);
}

TEST(Quality, SwitchesAggregateWhereThatWins) {
  const Setting box = nvlinks_of(boxes_of("dgx-h100"));
  EXPECT_NEAR(sustained_rate(box, {}), 450, 2);
  EXPECT_NEAR(sustained_rate(box, {.aggregation = false}), 450 * 8.0 / 14, 2);
  EXPECT_NEAR(sustained_rate(aggregating_tree(3, 2), {}), 50, 0.25);
}

TEST(Quality, AlltoallRelaysToReachItsBound) {
  // Between the halves of a ring of 8, 16 blocks of an eighth cross two links of 50 GB/s.
  EXPECT_NEAR(sustained_rate(boxes_of("ring:8"), {.collective = Collective::alltoall}), 50, 2.5);
}

struct Judgement {
  double steps = 0;
  double limit = 0;  ///< Zero for alltoall.
  double load = 0;
  double replay = 0;
};

/// Plans on the topologies of fabrics.py, judged by replay.py, which shares no code with the planner.
class Judged : public testing::Test {
 protected:
  void build(std::vector<std::string> fabric) {
    fabric.insert(fabric.begin(), {"python3", TOPOPLAN_TESTS_DIR "/judges/fabrics.py"});
    topology_ = load(scratch_.write("topology.json", run_program(fabric).out));
  }

  Plan plan_64_mib_a_rank(Collective collective) {
    return plan(topology_,
                {.collective = collective, .size = 64_MiB * topology_.default_ranks().size(), .ideal = true});
  }

  Judgement judge(const Plan& plan) {
    save_schedule(topology_, plan.schedule(), scratch_.path("steps.json"));
    const Outcome outcome = run_program({"python3", TOPOPLAN_TESTS_DIR "/judges/replay.py",
                                         scratch_.path("topology.json"), scratch_.path("steps.json")});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    const auto number = [&](const std::string& key) { return number_in(outcome, key); };
    return {number("steps"), number("limit"), number("load"), number("replay")};
  }

  void expect_at_the_limit(Collective collective) {
    SCOPED_TRACE(to_string(collective));
    const Plan found = plan_64_mib_a_rank(collective);
    const Judgement judged = judge(found);
    EXPECT_LT(judged.steps, 200'000);
    EXPECT_GE(found.seconds, judged.load);
    EXPECT_NEAR(found.seconds / judged.replay, 1, 0.1);
    EXPECT_LE(found.limit_seconds, judged.load * (1 + 1e-9));
    if (collective == Collective::alltoall) {
      EXPECT_LE(judged.load, 1.05 * found.limit_seconds);
      return;
    }
    EXPECT_LE(judged.load, 1.02 * judged.limit);
    EXPECT_LE(judged.replay, 1.10 * judged.limit);
    if (collective != Collective::allreduce) {
      EXPECT_NEAR(found.limit_seconds / judged.limit, 1, 1e-6);
    }
  }

  void expect_all_at_the_limit() {
    for (const Collective collective : all_collectives) {
      expect_at_the_limit(collective);
    }
  }

  /// For plans that are too long to replay. One rank is followed step by step.
  void expect_audited(Collective collective, std::size_t sampled) {
    SCOPED_TRACE(to_string(collective));
    const Plan found =
        plan(topology_, {.collective = collective, .size = 32_MiB * topology_.default_ranks().size(), .ideal = true});
    save_loads(topology_, found.loads(), scratch_.path("loads.csv"));
    save_schedule(topology_, found.share({sampled}), scratch_.path("share.json"));
    const std::string audit = TOPOPLAN_TESTS_DIR "/judges/audit.py";
    const Outcome outcome = run_program({"python3", audit, scratch_.path("topology.json"), scratch_.path("loads.csv"),
                                         scratch_.path("share.json"), fmt::format("gpu{}", sampled)});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const double floor = number_in(outcome, "floor");
    EXPECT_NEAR(number_in(outcome, "load") / found.load_seconds, 1, 1e-6);
    EXPECT_NEAR(found.limit_seconds / floor, 1, 1e-6);
    EXPECT_LE(found.load_seconds, 1.03 * floor);
    EXPECT_LE(found.seconds, 1.10 * floor);
    EXPECT_LE(found.depth, collective == Collective::allreduce ? 16 : 8);
  }

  static double number_in(const Outcome& outcome, const std::string& key) {
    return std::strtod(outcome.out.substr(outcome.out.find(key) + key.size() + 2).c_str(), nullptr);
  }

  Scratch scratch_;
  Topology topology_;
};

TEST_F(Judged, CubeMesh) {
  build({"cube-mesh"});
  expect_all_at_the_limit();
}

TEST_F(Judged, TwoBoxes) {
  build({"boxes", "2"});
  expect_all_at_the_limit();
}

TEST_F(Judged, Torus) {
  build({"torus", "4", "4"});
  expect_all_at_the_limit();
}

TEST_F(Judged, Racks) {
  build({"racks"});
  expect_all_at_the_limit();
}

TEST_F(Judged, IrregularFabrics) {
  for (std::size_t seed = 0; seed < all_collectives.size(); ++seed) {
    build({"irregular", std::to_string(seed)});
    expect_at_the_limit(all_collectives.at(seed));
  }
}

TEST_F(Judged, TorusWithOddSides) {
  build({"torus", "3", "5"});
  expect_at_the_limit(Collective::allgather);
}

TEST_F(Judged, SmallAllreduceOnEightBoxes) {
  build({"boxes", "8"});
  EXPECT_LT(judge(plan(topology_, {.size = 1_KiB, .ideal = true})).replay, 50e-6);
}

constexpr std::array unrooted{Collective::allreduce, Collective::allgather, Collective::reducescatter,
                              Collective::alltoall};

TEST_F(Judged, SmallDamagedPods) {
  build({"pods", "7", "60", "2", "3", "2", "2"});
  for (const Collective collective : unrooted) {
    SCOPED_TRACE(to_string(collective));
    const Plan found =
        plan(topology_, {.collective = collective, .size = 2_MiB * 56, .algorithm = "hierarchical", .ideal = true});
    const Judgement judged = judge(found);
    EXPECT_NEAR(found.load_seconds / judged.load, 1, 1e-3);
    EXPECT_NEAR(found.seconds / judged.replay, 1, 0.1);
  }
}

TEST_F(Judged, LargeDamagedPods) {
  for (const char* oversubscription : {"1", "3"}) {
    build({"pods", "250", "20", "7", "32", "16", oversubscription});
    for (const Collective collective : unrooted) {
      expect_audited(collective, 1999);
    }
  }
}

TEST_F(Judged, ShardsTakeFewHops) {
  const auto expect_depth = [&](std::vector<std::string> fabric, std::size_t depth) {
    build(std::move(fabric));
    EXPECT_EQ(plan_64_mib_a_rank(Collective::allgather).depth, depth);
    EXPECT_EQ(plan_64_mib_a_rank(Collective::reducescatter).depth, depth);
  };
  expect_depth({"boxes", "4"}, 2);
  expect_depth({"boxes", "8"}, 2);
  expect_depth({"torus", "4", "4"}, 4);
  expect_depth({"torus", "3", "5"}, 3);
}

}  // namespace
}  // namespace topoplan::test
