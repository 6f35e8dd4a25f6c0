#include "plan/collective/checks.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "support/run.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

/// Elements are at most 16 bytes wide, and fill the size or, where there are shards, each shard.
std::uint64_t widest_element(const Schedule& schedule) {
  const std::uint64_t size = schedule.size.count();
  const std::uint64_t ranks = schedule.ranks.size();
  if (schedule.collective == Collective::allreduce || schedule.collective == Collective::broadcast ||
      schedule.collective == Collective::reduce) {
    return std::gcd(size, std::uint64_t{16});
  }
  return size % ranks == 0 ? std::gcd(size / ranks, std::uint64_t{16}) : 1;
}

void expect_whole_elements(const Schedule& schedule) {
  const std::uint64_t width = widest_element(schedule);
  const auto splits = [&](const Step& step) { return step.offset % width != 0 || step.bytes % width != 0; };
  EXPECT_EQ(std::count_if(schedule.steps.begin(), schedule.steps.end(), splits), 0);
}

void expect_own_share(const Plan& plan, const Schedule& whole, std::size_t rank) {
  Schedule own = whole;
  std::erase_if(own.steps, [&](const Step& step) {
    const auto& route = whole.routes[step.route];
    return route.front() != whole.ranks[rank] && route.back() != whole.ranks[rank];
  });
  EXPECT_TRUE(same_steps(plan.schedule_for(rank), own)) << "rank " << rank;
}

}  // namespace

Setting boxes_of(std::string_view name, std::size_t boxes, std::size_t devices_per_box) {
  const Topology topology = replicate(load(name), boxes);
  return {topology, devices_per_box == 0 ? topology.default_ranks()
                                         : select_ranks(topology, {.devices_per_node = devices_per_box})};
}

Setting aggregating_tree(std::size_t leaves, std::size_t gpus_per_leaf) {
  Setting setting;
  Topology& topology = setting.topology;
  const NodeIndex spine = topology.add_node({.id = "spine", .kind = NodeKind::switch_, .aggregates = true});
  for (std::size_t number = 0; number < leaves; ++number) {
    const NodeIndex leaf =
        topology.add_node({.id = fmt::format("leaf{}", number), .kind = NodeKind::switch_, .aggregates = true});
    topology.add_link(leaf, spine, {.bandwidth = 50_GBps, .latency = 1_us});
    for (std::size_t gpu = 0; gpu < gpus_per_leaf; ++gpu) {
      setting.ranks.push_back(topology.add_node({.id = fmt::format("gpu{}.{}", number, gpu), .kind = NodeKind::cuda}));
      topology.add_link(setting.ranks.back(), leaf, {.bandwidth = 50_GBps, .latency = 1_us});
    }
  }
  return setting;
}

std::optional<Planner> try_planner(const Topology& topology, const PlanRequest& request) {
  try {
    return Planner(topology, request);
  } catch (const Error& error) {
    EXPECT_TRUE(mentions(error.what(), request.algorithm + " cannot run this"));
    return std::nullopt;
  }
}

double load_of(const Setting& setting, const Schedule& schedule) {
  std::vector<double> bytes_by_route(schedule.routes.size());
  for (const Step& step : schedule.steps) {
    bytes_by_route[step.route] += static_cast<double>(step.bytes);
  }
  const Capacities capacities = capacities_of(setting);
  Capacities busy(capacities.size(), std::vector<double>(capacities.size()));
  double load = 0;
  for (std::size_t number = 0; number < schedule.routes.size(); ++number) {
    const auto& route = schedule.routes[number];
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      double& seconds = busy[route[hop - 1]][route[hop]];
      seconds += bytes_by_route[number] / capacities[route[hop - 1]][route[hop]];
      load = std::max(load, seconds);
    }
  }
  return load;
}

bool same_steps(const Schedule& a, const Schedule& b) {
  return std::equal(a.steps.begin(), a.steps.end(), b.steps.begin(), b.steps.end(), [&](Step first, Step second) {
    const bool same_route = a.routes[first.route] == b.routes[second.route];
    first.route = second.route;
    return same_route && first == second;
  });
}

void expect_sound(const Setting& setting, const PlanRequest& request, const Plan& plan) {
  SCOPED_TRACE(fmt::format("{} of {} bytes on {} ranks by {} ({}), root {}", to_string(plan.collective),
                           plan.size.count(), plan.rank_count, plan.algorithm, plan.description, request.root));
  const Schedule schedule = plan.schedule();
  EXPECT_EQ(schedule.collective, request.collective);
  EXPECT_EQ(schedule.size, plan.size);
  EXPECT_EQ(schedule.ranks, setting.ranks);
  if (request.collective == Collective::broadcast || request.collective == Collective::reduce) {
    EXPECT_EQ(schedule.root, request.root);
  }
  const Verdict verdict = verify(setting.topology, schedule, request.message_cost);
  ASSERT_TRUE(verdict.valid) << verdict.fault;
  if (plan.simulated) {
    EXPECT_DOUBLE_EQ(plan.seconds, verdict.time.seconds());
    EXPECT_EQ(plan.steps, schedule.steps.size());
  }
  EXPECT_GE(plan.steps, schedule.steps.size());
  const double load = load_of(setting, schedule);
  EXPECT_LE(plan.limit_seconds, load * (1 + 1e-9));
  EXPECT_LE(plan.limit_seconds, plan.seconds * (1 + 1e-9));
  EXPECT_GE(plan.expected_seconds, plan.seconds);
  if (plan.size >= 1_MiB) {
    EXPECT_NEAR(plan.load_seconds, load, load / 100);
  }
  expect_whole_elements(schedule);
  expect_own_share(plan, schedule, request.root);
  expect_own_share(plan, schedule, (request.root + 1) % plan.rank_count);
}

}  // namespace topoplan::test
