#include "topoplan/place.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <random>
#include <set>
#include <string>

#include "model/graph/network.hpp"
#include "plan/placement/machine.hpp"
#include "support/damaged_cluster.hpp"
#include "support/random_fabric.hpp"
#include "topoplan/parallel.hpp"

namespace topoplan::test {
namespace {

using Job = std::vector<Traffic>;

/// Floyd and Warshall's closure, by node.
Capacities widest_routes(const Setting& setting) {
  Capacities width = capacities_of(setting);
  for (std::size_t via = 0; via < width.size(); ++via) {
    width[via][via] = infinity;
    for (auto& row : width) {
      for (std::size_t to = 0; to < row.size(); ++to) {
        row[to] = std::max(row[to], std::min(row[via], width[via][to]));
      }
    }
  }
  return width;
}

double cost_of(const Job& job, const Capacities& width, const std::vector<NodeIndex>& devices) {
  double cost = 0;
  for (const Traffic& row : job) {
    cost += static_cast<double>(row.bytes.count()) / width[devices[row.from]][devices[row.to]];
  }
  return cost;
}

Job random_job(std::mt19937& random, std::uint32_t tasks) {
  std::uniform_int_distribution<std::uint32_t> task(0, tasks - 1);
  Job job(2 + random() % (4 * std::size_t{tasks}));
  for (Traffic& row : job) {
    row = {task(random), task(random), Bytes(random() % 1000)};
  }
  return job;
}

Job with_tasks_shuffled(Job job, std::uint32_t tasks) {
  std::vector<std::uint32_t> number(tasks);
  std::iota(number.begin(), number.end(), 0);
  std::shuffle(number.begin(), number.end(), std::mt19937(tasks));
  for (Traffic& row : job) {
    row = {number[row.from], number[row.to], row.bytes};
  }
  return job;
}

Job rings(std::uint32_t count, std::uint32_t length, Bytes bytes) {
  Job job;
  for (std::uint32_t task = 0; task < count * length; ++task) {
    job.push_back({task, task - task % length + (task + 1) % length, bytes});
  }
  return job;
}

Topology gpus(std::uint32_t count) {
  Topology topology;
  for (std::uint32_t gpu = 0; gpu < count; ++gpu) {
    topology.add_node({.id = "gpu" + std::to_string(gpu), .kind = NodeKind::cuda});
  }
  return topology;
}

/// 100 bytes take 1 s within a box, 10 s within a leaf and 20 s beyond.
Topology tiers(std::uint32_t leaves, std::uint32_t boxes, std::uint32_t box_size) {
  Topology topology = gpus(leaves * boxes * box_size);
  const auto add_switch = [&] {
    return topology.add_node({.id = "switch" + std::to_string(topology.nodes().size()), .kind = NodeKind::switch_});
  };
  const NodeIndex spine = add_switch();
  for (NodeIndex gpu = 0, leaf = 0, box = 0; gpu < leaves * boxes * box_size; ++gpu) {
    if (gpu % (boxes * box_size) == 0) {
      topology.add_link(leaf = add_switch(), spine, {.bandwidth = Bandwidth(5)});
    }
    if (gpu % box_size == 0) {
      topology.add_link(box = add_switch(), leaf, {.bandwidth = Bandwidth(10)});
    }
    topology.add_link(gpu, box, {.bandwidth = Bandwidth(100)});
  }
  return topology;
}

Topology circle(std::uint32_t count) {
  Topology topology = gpus(count);
  for (NodeIndex gpu = 0; gpu < count; ++gpu) {
    topology.add_link(gpu, (gpu + 1) % count, {.bandwidth = Bandwidth(1)});
  }
  return topology;
}

void expect_one_task_a_device(const Placement& placement, std::size_t tasks) {
  EXPECT_EQ(placement.devices.size(), tasks);
  EXPECT_EQ(std::set(placement.devices.begin(), placement.devices.end()).size(), tasks);
}

double busiest_seconds(const std::optional<BusiestLink>& link) { return link ? link->time.seconds() : 0; }

TEST(Place, CostIsTheLeastOfAllPermutations) {
  std::mt19937 random(1);
  for (std::uint32_t round = 0; round < 120; ++round) {
    const std::uint32_t devices = 2 + round % 6;
    const Setting setting = random_fabric(random, {.ranks = devices, .one_way = round % 5 < 2});
    const auto tasks = static_cast<std::uint32_t>(devices - random() % 2);
    const Job job = random_job(random, tasks);
    const Capacities width = widest_routes(setting);
    double least = infinity;
    std::vector<NodeIndex> order = setting.ranks;
    std::sort(order.begin(), order.end());
    do {
      least = std::min(least, cost_of(job, width, order));
    } while (std::next_permutation(order.begin(), order.end()));

    const Placement placement = place(setting.topology, job, {.devices = setting.ranks, .tasks = tasks});
    expect_one_task_a_device(placement, tasks);
    EXPECT_TRUE(placement.optimal);
    EXPECT_NEAR(placement.cost.seconds(), least, 1e-9 * least) << round;
    EXPECT_NEAR(cost_of(job, width, placement.devices), least, 1e-9 * least) << round;
  }
}

TEST(Place, BusiestLinkIsTheLeastOfAllPermutations) {
  std::mt19937 random(2);
  for (std::uint32_t round = 0; round < 60; ++round) {
    const std::uint32_t tasks = 2 + round % 5;
    const Setting setting = random_fabric(random, {.ranks = tasks, .one_way = round % 3 == 0});
    const Job job = random_job(random, tasks);
    const Network network(setting.topology, setting.ranks);
    planner::placement::Machine machine(network);
    std::vector<Rank> order(tasks);
    std::iota(order.begin(), order.end(), 0);
    double least = infinity;
    do {
      std::vector<double> seconds(network.arcs().size());
      for (const Traffic& row : job) {
        for (const ArcIndex arc : machine.route(order[row.from], order[row.to])) {
          seconds[arc] += static_cast<double>(row.bytes.count()) / network.arc(arc).capacity;
        }
      }
      least = std::min(least, *std::max_element(seconds.begin(), seconds.end()));
    } while (std::next_permutation(order.begin(), order.end()));

    const Placement placement =
        place(setting.topology, job, {.devices = setting.ranks, .objective = PlaceObjective::congestion});
    EXPECT_NEAR(busiest_seconds(placement.busiest), least, 1e-9 * least) << round;
  }
}

TEST(Place, RoutesAreUnbrokenAndWidest) {
  std::mt19937 random(3);
  for (std::uint32_t round = 0; round < 40; ++round) {
    const Setting setting = random_fabric(random, {.ranks = 2 + round % 12, .one_way = round % 2 == 0});
    const Capacities width = widest_routes(setting);
    const Network network(setting.topology, setting.ranks);
    planner::placement::Machine machine(network);
    for (Rank pair = 0; pair < machine.size() * machine.size(); ++pair) {
      const Rank from = pair / machine.size();
      const Rank to = pair % machine.size();
      NodeIndex here = setting.ranks[from];
      double narrowest = infinity;
      for (const ArcIndex arc : machine.route(from, to)) {
        EXPECT_EQ(std::exchange(here, network.arc(arc).to), network.arc(arc).from);
        narrowest = std::min(narrowest, network.arc(arc).capacity);
      }
      EXPECT_EQ(here, setting.ranks[to]);
      EXPECT_DOUBLE_EQ(narrowest, width[setting.ranks[from]][here]);
    }
  }
}

TEST(Place, LargerJobsAreValidRepeatableAndNoWorseThanInOrder) {
  std::mt19937 random(4);
  for (std::uint32_t round = 0; round < 60; ++round) {
    const std::uint32_t devices = 11 + round;
    const Setting setting = random_fabric(random, {.ranks = devices, .one_way = round % 3 == 0});
    const auto tasks = static_cast<std::uint32_t>(round % 4 == 0 ? devices : 2 + random() % (devices - 2));
    const Job job = random_job(random, tasks);
    const Capacities width = widest_routes(setting);
    const bool by_cost = round % 5 < 3;
    const PlaceRequest request{setting.ranks, tasks, by_cost ? PlaceObjective::cost : PlaceObjective::congestion, round,
                               round * 100};
    const Placement placement = place(setting.topology, job, request);
    expect_one_task_a_device(placement, tasks);
    const double naive = cost_of(job, width, setting.ranks);
    EXPECT_NEAR(placement.naive_cost.seconds(), naive, 1e-9 * naive);
    EXPECT_NEAR(placement.cost.seconds(), cost_of(job, width, placement.devices), 1e-9 * naive);
    EXPECT_LE(by_cost ? placement.cost.seconds() : busiest_seconds(placement.busiest),
              (by_cost ? naive : busiest_seconds(placement.naive_busiest)) * (1 + 1e-9));
    EXPECT_EQ(place(setting.topology, job, request).devices, placement.devices);
  }
}

TEST(Place, FindsTheBlocksOfAShuffledGrid) {
  constexpr std::uint32_t side = 8;
  constexpr std::uint32_t tasks = side * side * side;
  Job job;
  for (std::uint32_t task = 0; task < tasks; ++task) {
    for (const std::uint32_t stride : {1U, side, side * side}) {
      if (task / stride % side + 1 < side) {
        job.push_back({task, task + stride, 100_B});
      }
    }
  }
  const Placement placement = place(tiers(4, 16, 8), with_tasks_shuffled(job, tasks), {.steps = 0});
  expect_one_task_a_device(placement, tasks);
  EXPECT_FALSE(placement.optimal);
  // Of 21 planes of 64 edges, 12 lie inside boxes, 7 between boxes and 2 between leaves.
  EXPECT_NEAR(placement.cost.seconds(), 64 * (12 + 7 * 10 + 2 * 20), 1e-6);
}

TEST(Place, KeepsRingsWholeInBoxesOfAnySize) {
  for (const std::uint32_t size : {3, 5, 6, 8}) {
    const Job job = with_tasks_shuffled(rings(15, size, 100_B), 15 * size);
    EXPECT_NEAR(place(tiers(3, 5, size), job, {.steps = 100'000}).cost.seconds(), 15 * size, 1e-6) << size;
  }
}

TEST(Place, LeavesDevicesFreeRatherThanSplitAGroup) {
  const Job job = with_tasks_shuffled(rings(4, 6, 100_B), 24);
  EXPECT_NEAR(place(tiers(1, 4, 8), job, {.steps = 100'000}).cost.seconds(), 24, 1e-6);
}

TEST(Place, PrefersShortRoutesWhereAllAreEquallyWide) {
  const Placement placement = place(circle(10), with_tasks_shuffled(rings(1, 10, 7_B), 10));
  EXPECT_TRUE(placement.optimal);
  EXPECT_EQ(placement.cost, placement.naive_cost);
  EXPECT_EQ(busiest_seconds(placement.busiest), 7);
  EXPECT_GT(busiest_seconds(placement.naive_busiest), 7);
}

TEST(Place, CongestionUntanglesARing) {
  const Placement placement = place(circle(12), with_tasks_shuffled(rings(1, 12, 7_B), 12),
                                    {.objective = PlaceObjective::congestion, .steps = 500'000});
  EXPECT_EQ(busiest_seconds(placement.busiest), 7);
  EXPECT_GT(busiest_seconds(placement.naive_busiest), 7);
}

TEST(Place, SilentTasksStayInOrder) {
  const Placement placement = place(circle(20), Job{{1, 1, 5_B}}, {.tasks = 3});
  EXPECT_EQ(placement.devices, (std::vector<NodeIndex>{0, 1, 2}));
  EXPECT_TRUE(placement.optimal);
  EXPECT_FALSE(placement.busiest);
}

TEST(Place, RefusesWhatCannotBePlaced) {
  EXPECT_THROW(place(circle(4), Job{{0, 4, 1_B}}), Error);
  EXPECT_THROW(place(circle(4), Job{{0, std::numeric_limits<std::uint32_t>::max(), 1_B}}), Error);
  EXPECT_THROW(place(circle(4), Job{{0, 2, 1_B}}, {.tasks = 2}), Error);
  EXPECT_THROW(place(circle(4), Job{{0, 1, 1_B}}, {.devices = {1, 1}}), Error);
  EXPECT_THROW(place(gpus(2), Job{{0, 1, 1_B}}), Error);
}

TEST(Place, LeavesOutHostsWithDeadCables) {
  for (const int dead : {1, 7, 8}) {
    for (const auto& [hosts, layout] : {std::pair(3, "tp=8,dp=2"), std::pair(40, "tp=8,pp=2,dp=4")}) {
      const Topology cluster = with_dead_cables(hosts, {{0, dead}});
      const Placement placement = place(cluster, training_traffic(parse_parallelism(layout), {}));
      EXPECT_FALSE(hosts_of(cluster, placement.devices).contains("node0")) << dead << " of " << hosts;
      EXPECT_LE(placement.cost.seconds(), placement.naive_cost.seconds() * (1 + 1e-9));
    }
  }
}

TEST(Place, TakesTheLessDamagedHostIfItMust) {
  const Topology cluster = with_dead_cables(3, {{0, 7}, {1, 1}});
  const Placement placement = place(cluster, training_traffic(parse_parallelism("tp=8,dp=2"), {}));
  EXPECT_EQ(hosts_of(cluster, placement.devices), (std::set<std::string>{"node1", "node2"}));
  EXPECT_THROW(place(with_dead_cables(2, {{0, 8}}), training_traffic(parse_parallelism("tp=8,dp=2"), {})), Error);
}

}  // namespace
}  // namespace topoplan::test
