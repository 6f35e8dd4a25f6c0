#include <gtest/gtest.h>

#include <algorithm>

#include "plan/collective/checks.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

/// What goes over PCIe from one GPU to another of the same host.
double side_path_bytes(const Topology& topology, const Schedule& schedule) {
  double bytes = 0;
  for (const Step& step : schedule.steps) {
    const std::vector<NodeIndex>& route = schedule.routes[step.route];
    const bool one_host = topology.nodes()[route.front()].host == topology.nodes()[route.back()].host;
    bytes += one_host && link_between(topology, route[0], route[1]).value().kind == LinkKind::pcie
                 ? static_cast<double>(step.bytes)
                 : 0;
  }
  return bytes;
}

/// Two CPUs and a cable of 1 GB/s and 1 ms.
Topology two_hosts(Origin origin) {
  Topology topology;
  topology.add_node({.id = "a", .kind = NodeKind::cpu, .host = "a"});
  topology.add_node({.id = "b", .kind = NodeKind::cpu, .host = "b"});
  topology.add_link("a", "b",
                    {.kind = LinkKind::network, .bandwidth = 1_GBps, .latency = 1_ms, .bandwidth_origin = origin});
  return topology;
}

TEST(Expected, ARingOnADgxH100ReachesWhatNcclsDoes) {
  const Plan ring = plan(load("dgx-h100"), {.size = 8_GiB, .algorithm = "ring"});
  EXPECT_NEAR(ring.expected_bus_bandwidth().bytes_per_second(), 370e9, 37e9);
}

TEST(Expected, PcieDoesNotPayBesideHealthyNvlinks) {
  for (const Setting& setting : {boxes_of("dgx-h100"), boxes_of("dgx1-v100")}) {
    PlanRequest request{.size = 1_GiB, .ranks = setting.ranks};
    const Plan chosen = plan(setting.topology, request);
    expect_sound(setting, request, chosen);
    request.ideal = true;
    const Plan ideal = plan(setting.topology, request);
    EXPECT_EQ(side_path_bytes(setting.topology, chosen.schedule()), 0);
    EXPECT_GT(side_path_bytes(setting.topology, ideal.schedule()), 0);
    EXPECT_LT(chosen.expected_seconds, ideal.expected_seconds);
    EXPECT_LT(ideal.seconds, chosen.seconds);
    EXPECT_LT(chosen.steps * 4, ideal.steps);
    EXPECT_NEAR(chosen.limit_seconds / ideal.limit_seconds, 1, 0.005);
  }
}

TEST(Expected, AClustersIslandsKeepToTheirNvlinks) {
  Setting cluster = boxes_of("dgx-a100", 2);
  cluster.topology = damaged(cluster.topology, {.slowed = {"node0/gpu0:node0/nvs0=50%"}});
  PlanRequest request{.size = 1_GiB, .ranks = cluster.ranks, .algorithm = "hierarchical"};
  const Plan chosen = plan(cluster.topology, request);
  expect_sound(cluster, request, chosen);
  EXPECT_EQ(side_path_bytes(cluster.topology, chosen.schedule()), 0);
  request.ideal = true;
  EXPECT_GT(side_path_bytes(cluster.topology, plan(cluster.topology, request).schedule()), 0);
}

TEST(Expected, PciePaysBesideAThinNvlink) {
  const Topology box = damaged(load("dgx1-v100"), {.slowed = {"gpu0:gpu1=40%"}});
  const Plan chosen =
      plan(box, {.collective = Collective::allgather, .size = 1_GiB, .ranks = {box.index("gpu0"), box.index("gpu1")}});
  EXPECT_GT(side_path_bytes(box, chosen.schedule()), 0);
}

TEST(Expected, AStepCostsMoreThanALinksLatency) {
  const Topology box = load("dgx-h100");
  const Plan ring = plan(box, {.size = 1_KiB, .algorithm = "ring"});
  const Plan chosen = plan(box, {.size = 1_KiB});
  EXPECT_LE(chosen.depth, 2);
  EXPECT_GT(chosen.expected_seconds, chosen.seconds + 1e-6);
  EXPECT_GT(ring.expected_seconds, chosen.expected_seconds + 5e-6);
}

TEST(Expected, NoForcedAlgorithmIsExpectedSooner) {
  for (const Setting& setting : {boxes_of("dgx1-v100"), boxes_of("dgx-a100", 2, 4)}) {
    for (const Bytes size : {8_KiB, 64_MiB}) {
      PlanRequest request{.collective = Collective::allgather, .size = size, .ranks = setting.ranks};
      const Plan best = plan(setting.topology, request);
      EXPECT_TRUE(std::ranges::is_sorted(best.alternatives, {}, &Timed::expected_seconds));
      for (const std::string_view algorithm : algorithm_names()) {
        request.algorithm = algorithm;
        if (auto forced = try_planner(setting.topology, request)) {
          EXPECT_LE(best.expected_seconds, forced->plan(size).expected_seconds * 1.02) << algorithm;
        }
      }
    }
  }
}

TEST(Expected, CpusGetTheProfileOfMpiAndPayForTcpsHeaders) {
  const PlanRequest request{.collective = Collective::broadcast, .size = 10_GB};
  const Plan described = plan(two_hosts(Origin::reported), request);
  EXPECT_EQ(described.profile, Profile::mpi);
  EXPECT_NEAR(described.expected_seconds, 10 * 1514.0 / 1448 + 1e-3, 1e-4);
  EXPECT_NEAR(plan(two_hosts(Origin::measured), request).expected_seconds, 10 + 1e-3, 1e-4);
  EXPECT_EQ(plan(load("switch:4"), request).profile, Profile::gpu);
  EXPECT_EQ(plan(load("switch:4"), {.size = 1_MB, .profile = Profile::mpi}).profile, Profile::mpi);
}

TEST(Expected, NoProfileOutrunsALongCable) {
  EXPECT_GT(plan(two_hosts(Origin::reported), {.size = 16_B, .profile = Profile::gpu}).expected_seconds, 1e-3);
}

}  // namespace
}  // namespace topoplan::test
