// Plans for clusters that are uneven and damaged.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "plan/collective/checks.hpp"
#include "plan/collective/constructions.hpp"
#include "plan/collective/random_cluster.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::test {

using namespace planner::collectives;

namespace {

Setting without(const Setting& setting, std::vector<std::string> lost) {
  const Damage damage{.without = std::move(lost)};
  return {damaged(setting.topology, damage), surviving(setting.topology, setting.ranks, damage)};
}

/// The schedule is right, and puts on every link what the candidate says.
void expect_as_counted(const Setting& setting, const Job& job, const Candidate& candidate, std::uint32_t pieces) {
  SCOPED_TRACE(candidate.description());
  const Bytes size = 1_GiB * job.ranks();
  const Schedule schedule = candidate.unroll(size, pieces);
  const Verdict verdict = verify(setting.topology, schedule);
  ASSERT_TRUE(verdict.valid) << verdict.fault;
  EXPECT_GE(candidate.steps(pieces), schedule.steps.size());

  const Network& network = job.fabric->network();
  std::vector<double> shares(network.arcs().size());
  for (const Step& step : schedule.steps) {
    const auto& route = schedule.routes[step.route];
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      shares.at(network.find(network.node_for(route[hop - 1]), network.node_for(route[hop]))) +=
          static_cast<double>(step.bytes) / static_cast<double>(size.count());
    }
  }
  const std::vector<double> counted = candidate.loads();
  for (std::size_t arc = 0; arc < shares.size(); ++arc) {
    ASSERT_NEAR(shares[arc], counted[arc], 1e-6);
  }
}

TEST(ClusterPlans, AreRightAndLoadTheLinksAsCounted) {
  for (int seed = 0; seed < 180 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = shuffled(random, random_cluster(random));
    const PlanRequest request{
        .collective = all_collectives.at(seed % 6), .ranks = setting.ranks, .root = random() % setting.ranks.size()};
    const Job job = job_of(setting.topology, request);
    const std::vector<Recipe> recipes = cluster_recipes(job, Duration(), seed % 12 < 6);
    ASSERT_FALSE(recipes.empty());
    Candidate::Scratch scratch;
    for (const Recipe& recipe : recipes) {
      expect_as_counted(setting, job, Candidate(job, recipe, scratch, {}), 1 + seed / 6 % 3);
    }
  }
}

TEST(ClusterPlans, AreSoundAtSizesThatNothingDivides) {
  for (int seed = 0; seed < 36 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_cluster(random);
    const PlanRequest request{all_collectives.at(seed % 6), Bytes(1 + random() % 99'999), setting.ranks, 1,
                              "hierarchical"};
    expect_sound(setting, request, plan(setting.topology, request));
  }
}

TEST(ClusterPlans, DoNotDependOnTheOrderOfTheFile) {
  for (int seed = 0; seed < 18; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_cluster(random);
    Setting other = shuffled(random, setting);
    std::transform(setting.ranks.begin(), setting.ranks.end(), other.ranks.begin(),
                   [&](NodeIndex rank) { return other.topology.index(setting.topology.nodes()[rank].id); });
    const Collective collective = all_collectives.at(seed % 6);
    const Plan first = plan(setting.topology, {collective, 720_KiB, setting.ranks});
    const Plan second = plan(other.topology, {collective, 720_KiB, other.ranks});
    EXPECT_EQ(first.seconds, second.seconds);
    EXPECT_EQ(first.steps, second.steps);
  }
}

TEST(ClusterPlans, ShuffledBoxesTakeAsLongAsBoxesInOrder) {
  std::mt19937 random(1);
  const Setting in_order = boxes_of("dgx-a100", 32);
  const Setting mixed = shuffled(random, in_order);
  EXPECT_EQ(plan(mixed.topology, {.collective = Collective::allgather, .size = 1_GiB}).seconds,
            plan(in_order.topology, {.collective = Collective::allgather, .size = 1_GiB}).seconds);
}

TEST(ClusterPlans, AHostWithHalfItsNicsCostsAnAllreduceOnlyItsShareOfTheSumming) {
  const Setting cluster = without(boxes_of("dgx-h100", 40), {"node3/nic0", "node3/nic1", "node3/nic2", "node3/nic3"});
  const Plan best = plan(cluster.topology, {.size = 10_GB, .ideal = true});
  // Every byte passes 78 times between the 40 hosts, which have 316 NICs.
  EXPECT_NEAR(best.load_seconds / (10_GB * 78 / (50_GBps * 316)).seconds(), 1, 0.015);
  EXPECT_GT(best.efficiency(), 0.93);
}

TEST(ClusterPlans, AMissingGpuNicOrHostLeavesThemNearTheLimit) {
  std::vector<std::string> host;
  host.reserve(8);
  for (int gpu = 0; gpu < 8; ++gpu) {
    host.push_back(fmt::format("node7/gpu{}", gpu));
  }
  const Setting whole = boxes_of("dgx-h100", 140);
  for (const auto& lost : {{"node3/gpu2"}, {"node3/nic0"}, host}) {
    const Setting cluster = without(whole, lost);
    for (const Collective collective : all_collectives) {
      const Plan best =
          plan(cluster.topology, {.collective = collective, .size = 16_GiB, .ranks = cluster.ranks, .ideal = true});
      EXPECT_GT(best.efficiency(), 0.9) << to_string(collective) << " without " << lost.front();
      EXPECT_LE(best.depth, 8);
    }
  }
}

TEST(ClusterPlans, APlanThatIsTooLongToUnrollCanBeAskedToFit) {
  const Setting cluster = without(boxes_of("dgx-h100", 250), {"node3/nic0"});
  PlanRequest request{.size = 64_GiB, .ideal = true};
  const Plan fastest = plan(cluster.topology, request);
  request.whole_schedule = true;
  const Plan shorter = plan(cluster.topology, request);
  EXPECT_GT(fastest.steps, Schedule::max_steps);
  EXPECT_LE(shorter.steps, Schedule::max_steps);
  EXPECT_LT(fastest.seconds, shorter.seconds);
}

TEST(LimitingHosts, AreNamedWhenFewAndCanBeLeftOut) {
  const Setting healthy = boxes_of("dgx-h100", 16);
  const PlanRequest request{.collective = Collective::allgather, .size = 14_GB};
  EXPECT_TRUE(plan(healthy.topology, request).limiting_hosts.empty());

  const Setting cluster = without(healthy, {"node3/nic0", "node3/nic5", "node9/nic1", "node9/nic2", "node12/nic4"});
  const Plan best = plan(cluster.topology, request);
  EXPECT_EQ(best.limiting_hosts, (std::vector<std::string>{"node3", "node9"}));
  const Plan rest = plan(cluster.topology, without_hosts(cluster.topology, request, best.limiting_hosts));
  EXPECT_EQ(rest.rank_count, 112);
  EXPECT_NEAR(rest.limit_seconds, 13.0 / 350, 1e-9);
  EXPECT_EQ(rest.limiting_hosts, std::vector<std::string>{"node12"});
}

TEST(HubTrees, SuitAnyConnectedFabric) {
  for (int seed = 0; seed < 60 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Setting setting = random_fabric(random, {.ranks = 2 + random() % 7, .one_way = seed % 2 == 1});
    const std::array collectives{Collective::allgather, Collective::reducescatter, Collective::alltoall};
    const PlanRequest request{collectives.at(seed % 3), 84_KiB, setting.ranks, 0, "tree"};
    expect_sound(setting, request, plan(setting.topology, request));
  }
}

TEST(HubTrees, PlanWhatIsTooLargeForAnySearch) {
  const Setting torus = without(boxes_of("torus:36x36"), {"0:1"});
  const Plan best = plan(torus.topology, {Collective::alltoall, 1_MiB * torus.ranks.size()});
  const Schedule mine = best.schedule_for(700);
  std::int64_t kept = 0;
  std::int64_t received = 0;
  for (const Step& step : mine.steps) {
    const bool arrives = mine.routes[step.route].back() == torus.ranks[700];
    kept += static_cast<std::int64_t>(step.bytes) * (arrives ? 1 : -1);
    received += arrives && step.offset / (1_MiB).count() % 1296 == 700 ? static_cast<std::int64_t>(step.bytes) : 0;
  }
  EXPECT_EQ(kept, 0);
  EXPECT_EQ(received, (1_MiB * 1295).count());
  EXPECT_GT(best.efficiency(), 0.5);
}

}  // namespace
}  // namespace topoplan::test
