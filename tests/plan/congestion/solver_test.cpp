#include "plan/congestion/solver.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "plan/congestion/every_tree.hpp"
#include "support/random_fabric.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {

using namespace planner::congestion;

namespace {

constexpr double tiny_bound = 1e-3;

double random_amount(std::mt19937& random) { return 1e9 * static_cast<double>(1 + random() % 20); }

std::vector<double> random_background(std::mt19937& random, const Network& network) {
  std::vector<double> background(random() % 2 == 0 ? network.arcs().size() : 0);
  for (double& bytes : background) {
    bytes = random() % 3 == 0 ? random_amount(random) / 4 : 0;
  }
  return background;
}

/// The time that the problem's routes take, by their own arcs.
double replayed_time(CongestionProblem& problem) {
  std::vector<double> loads = problem.background();
  for (std::size_t number = 0; number < problem.commodities().size(); ++number) {
    replay_trees(problem.network(), problem.commodities()[number], problem.take_trees(number), loads);
  }
  return busiest_time(problem.network(), loads);
}

/// Checks that the bound is true, and returns the time over the least there is.
double excess(const Network& network, const std::vector<Commodity>& commodities, const std::vector<double>& background,
              bool with_program) {
  const double least = least_congestion(network, commodities, background);
  CongestionProblem problem(network, commodities, {tiny_bound}, background);
  Budget budget(Duration(1));
  descend(problem, {.tolerance = 0.001}, budget);
  if (with_program) {
    generate_columns(problem, {.exact = true}, budget);
  }
  EXPECT_LE(problem.bound().seconds_per_byte, least * (1 + 1e-6));
  const double time = replayed_time(problem);
  EXPECT_GE(time, least * (1 - 1e-5));
  return time / least;
}

void expect_optimal(const Network& network, const std::vector<Commodity>& commodities,
                    const std::vector<double>& background) {
  EXPECT_LE(excess(network, commodities, background, true), 1.0001);
}

TEST(Congestion, UnevenPathsAreOptimal) {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 40; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 4, .most_others = 2, .one_way = trial % 2 == 0});
    const Network network(setting.topology, setting.ranks);
    std::vector<Commodity> pairs;
    for (const NodeIndex from : setting.ranks) {
      for (const NodeIndex to : setting.ranks) {
        if (from != to && (pairs.empty() || random() % 2 == 0)) {
          pairs.push_back({.source = from, .sink = to, .amount = random_amount(random)});
        }
      }
    }
    const std::vector<double> background = random_background(random, network);
    EXPECT_LE(excess(network, pairs, background, false), 1.01);
    expect_optimal(network, pairs, background);
  }
}

TEST(Congestion, UnevenTreesAreOptimal) {
  std::mt19937 random(2);
  for (unsigned trial = 0; trial < 60; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 4, .most_others = 2, .one_way = trial % 3 == 0});
    const Network network(setting.topology, setting.ranks);
    std::vector<Commodity> trees;
    for (const NodeIndex root : std::span(setting.ranks).first(1 + trial % 4)) {
      trees.push_back({.source = root, .amount = random_amount(random), .there_and_back = trial % 3 == 1});
    }
    expect_optimal(network, trees, random_background(random, network));
  }
}

// The cheapest tree to some of the ranks is a Steiner tree, which the search only approximates.
TEST(Congestion, SeveralGroupsComeNearTheOptimum) {
  std::mt19937 random(3);
  constexpr unsigned trials = 30;
  double total = 0;
  for (unsigned trial = 0; trial < trials; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 5, .most_others = 1});
    const Network network(setting.topology, setting.ranks);
    const std::span<const NodeIndex> ranks = setting.ranks;
    std::vector<Commodity> commodities{
        {.source = ranks[2], .members = ranks.last(3), .amount = random_amount(random), .there_and_back = true},
        {.source = ranks[4], .sink = ranks[0], .amount = random_amount(random)}};
    for (const NodeIndex member : ranks.first(3)) {
      commodities.push_back({.source = member, .members = ranks.first(3), .amount = random_amount(random)});
    }
    const double ratio = excess(network, commodities, random_background(random, network), true);
    EXPECT_LE(ratio, 1.05);
    total += ratio;
  }
  EXPECT_LE(total / trials, 1.005);
}

TEST(Congestion, ADeadlineIsMetJustWhenItCanBe) {
  std::mt19937 random(5);
  for (unsigned trial = 0; trial < 30; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 4, .most_others = 2});
    const Network network(setting.topology, setting.ranks);
    std::vector<Commodity> pairs;
    for (const NodeIndex sink : std::span(setting.ranks).last(2)) {
      pairs.push_back({.source = setting.ranks[trial % 2], .sink = sink, .amount = random_amount(random) / 1e4});
    }
    CongestionProblem problem(network, pairs, {1e-9});
    Budget none;
    descend(problem, {}, none);
    double early = 0;
    for (const Commodity& pair : problem.commodities()) {
      early = std::max(early, total_latency(network, pair.columns.front().tree.arcs()) * 1.01);
    }
    double late = early + problem.congestion(problem.loads());
    if (least_congestion(network, pairs, {}, early) <= early) {
      continue;
    }
    while (late > early * 1.0001) {
      const double middle = (early + late) / 2;
      (least_congestion(network, pairs, {}, middle) <= middle ? late : early) = middle;
    }
    // Each call has only a few rounds, and leaves its paths to the next.
    Budget budget(Duration(1));
    for (int call = 0; call < 3; ++call) {
      EXPECT_FALSE(meet_deadline(problem, early * 0.999, budget));
    }
    EXPECT_TRUE(meet_deadline(problem, late * 1.001, budget));
  }
}

TEST(Congestion, ASearchFromBothEndsFindsTheCheapestPath) {
  std::mt19937 random(6);
  for (unsigned trial = 0; trial < 100; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 12, .most_others = 8, .one_way = trial % 2 == 0});
    const Network network(setting.topology, setting.ranks);
    const Network reversed = network.reversed();
    std::vector<double> prices(network.arcs().size());
    std::ranges::generate(prices, [&] { return static_cast<double>(random() % (2 + trial % 9)); });
    CheapTrees whole(network, false);
    CheapTrees forward(network, false);
    CheapTrees backward(reversed, false);
    const NodeIndex source = setting.ranks[0];
    whole.explore(source, prices, 0);
    for (const NodeIndex sink : std::span(setting.ranks).subspan(1)) {
      forward.explore_between(source, sink, backward, prices, 0);
      const WeightedTree path{forward.path_to(sink)};
      std::vector<double> uses;
      replay_trees(network, {.source = source, .sink = sink, .amount = 1}, {&path, 1}, uses);
      EXPECT_EQ(std::inner_product(uses.begin(), uses.end(), prices.begin(), 0.0), whole.cost_to(sink));
    }
  }
}

TEST(Congestion, APoolNeedsOnlyOneSearch) {
  const Topology torus = load("torus:6x7");
  const Network network(torus, torus.default_ranks());
  std::vector<Commodity> parts(32, {.source = network.ranks()[0], .amount = 1, .pooled = true});
  parts.front().pooled = false;
  CongestionProblem problem(network, parts, {1e-12});
  Budget none;
  descend(problem, {}, none);
  const std::vector<WeightedTree> trees = problem.take_trees(0);
  EXPECT_EQ(trees.size(), 1U);
  std::vector<double> loads;
  replay_trees(network, parts.front(), trees, loads);
}

TEST(Congestion, WorkEndsWithTheBudgetAndRepeatsExactly) {
  const Topology torus = load("torus:6x7");
  const Network network(torus, torus.default_ranks());
  std::mt19937 random(4);
  std::vector<Commodity> trees;
  for (const NodeIndex root : network.ranks()) {
    trees.push_back({.source = root, .amount = random_amount(random)});
  }
  const auto solve = [&](Budget& budget) {
    CongestionProblem problem(network, trees, {tiny_bound});
    descend(problem, {}, budget);
    generate_columns(problem, {.lower_trees = true}, budget);
    return replayed_time(problem);
  };
  Budget none;
  const double first_routes = solve(none);
  for (const double seconds : {0.01, 0.05}) {
    Budget budget{Duration(seconds)};
    Budget again = budget;
    const double granted = budget.left();
    const double time = solve(budget);
    EXPECT_LT(time, first_routes);
    EXPECT_EQ(time, solve(again));
    EXPECT_GE(budget.left(), -0.05 * granted);
  }
}

}  // namespace
}  // namespace topoplan::test
