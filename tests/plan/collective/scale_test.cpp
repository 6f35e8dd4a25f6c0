// The short cuts that only large or damaged fabrics take.
#include <gtest/gtest.h>

#include "plan/collective/checks.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::test {
namespace {

TEST(Scale, ALostNicCostsAnAllreduceOneNicInSixtyFour) {
  Setting cluster = boxes_of("dgx-h100", 8);
  const PlanRequest request{.size = 16_MiB, .ranks = cluster.ranks, .algorithm = "hierarchical", .ideal = true};
  const double healthy = plan(cluster.topology, request).load_seconds;
  cluster.topology = damaged(cluster.topology, {.without = {"node3/nic2"}});
  const Plan repaired = plan(cluster.topology, request);
  expect_sound(cluster, request, repaired);
  EXPECT_NEAR(load_of(cluster, repaired.schedule()) / healthy, 64.0 / 63, 0.005);
}

TEST(Scale, OneRankOfALargeTorusReceivesEachShardOnceOverEvenlyLoadedLinks) {
  const Setting torus = boxes_of("torus:33x40");
  const Bytes size = 1_MiB * torus.ranks.size();
  const Plan best = plan(torus.topology, {.collective = Collective::allgather, .size = size});
  EXPECT_EQ(best.depth, 16 + 20);
  EXPECT_NEAR(best.load_seconds / best.limit_seconds, 1, 1e-3);

  const std::size_t rank = 777;
  const Schedule mine = best.schedule_for(rank);
  std::uint64_t received = 0;
  for (const Step& step : mine.steps) {
    received += mine.routes[step.route].back() == torus.ranks[rank] ? step.bytes : 0;
  }
  EXPECT_EQ(received, size.count() - (1_MiB).count());
  EXPECT_NEAR(load_of(torus, mine) / best.load_seconds, 1, 1e-3);
}

TEST(Scale, ExchangesThroughOneSwitchLoadTheLinksAsCounted) {
  const Setting star = boxes_of("switch:150");
  const PlanRequest request{.collective = Collective::allgather, .size = 150_KiB, .algorithm = "direct"};
  const Plan best = plan(star.topology, request);
  EXPECT_TRUE(verify(star.topology, best.schedule()).valid);
  EXPECT_NEAR(load_of(star, best.schedule()) / best.load_seconds, 1, 1e-6);
}

TEST(Scale, AlltoallOnAnyTorusMeetsTheBisectionBound) {
  std::mt19937 random(3);
  for (const char* name : {"torus:4x6", "torus:3x5", "torus:2x7", "torus:2x3x4", "ring:6"}) {
    SCOPED_TRACE(name);
    const Setting torus = shuffled(random, boxes_of(name));
    const PlanRequest request{Collective::alltoall, 1_MiB * torus.ranks.size(), torus.ranks, 0, "layered"};
    const Plan best = plan(torus.topology, request);
    expect_sound(torus, request, best);
    EXPECT_NEAR(load_of(torus, best.schedule()) / best.limit_seconds, 1, 1e-3);
  }
}

TEST(Scale, RanksDealtInTurnArePlannedAsWellAsRanksInOrder) {
  Setting tree = boxes_of("fat-tree:2x4:4");
  PlanRequest request{Collective::allgather, 64_MiB, tree.ranks, 0, "hierarchical"};
  const double in_order = plan(tree.topology, request).seconds;
  request.ranks = {0, 4, 1, 5, 2, 6, 3, 7};
  EXPECT_NEAR(plan(tree.topology, request).seconds / in_order, 1, 0.01);
}

TEST(Scale, OddToriReduceInDiameterManySteps) {
  for (const auto& [name, diameter] : {std::pair{"torus:5x5", 4}, {"torus:3x7", 4}, {"torus:3x9", 5}}) {
    const Setting torus = boxes_of(name);
    const Plan best = plan(
        torus.topology, {.collective = Collective::reducescatter, .size = 64_MiB * torus.ranks.size(), .ideal = true});
    EXPECT_EQ(best.depth, diameter) << name;
    EXPECT_GT(best.efficiency(), 0.98) << name;
  }
}

TEST(Packing, FlattensItsTreesToTheDiameterOfACubeMesh) {
  const Setting box = boxes_of("dgx1-v100");
  const Topology nvlinks = damaged(box.topology, {.without = {"pcie0", "pcie1", "pcie2", "pcie3"}});
  const Plan best = plan(nvlinks, {.collective = Collective::allgather, .size = 512_MiB, .ideal = true});
  EXPECT_EQ(best.depth, 2);
  EXPECT_NEAR(load_of({nvlinks, box.ranks}, best.schedule()) / (64_MiB * 7 / 150_GBps).seconds(), 1, 2e-3);
}

// Prim's rule never finds the second of the two trees that this takes.
TEST(Packing, MeetsTheBoundWhereATreeMustGoOutAndBackThroughASwitch) {
  Topology fabric;
  for (const char* id : {"root", "near", "far"}) {
    fabric.add_node({.id = id, .kind = NodeKind::cuda});
  }
  fabric.add_node({.id = "switch", .kind = NodeKind::switch_});
  fabric.add_link("root", "near", {.bandwidth = 25_GBps});
  fabric.add_link("root", "switch", {.bandwidth = 12.5_GBps});
  fabric.add_link("near", "switch", {.bandwidth = 25_GBps});
  fabric.add_link("far", "switch", {.bandwidth = 70_GBps});
  const Plan best = plan(fabric, {.collective = Collective::broadcast, .size = 1_GB, .ideal = true});
  EXPECT_NEAR(load_of({fabric, fabric.default_ranks()}, best.schedule()), 1 / 37.5, 1e-5);
}

}  // namespace
}  // namespace topoplan::test
