#include "plan/congestion/tree_packing.hpp"

#include <algorithm>
#include <numeric>

#include "plan/congestion/solver.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {
namespace {

/// The time that these arcs need together for `bytes` and their background.
double shared_time(const Network& network, const PackingRequest& request, std::span<const ArcIndex> arcs,
                   double bytes) {
  double capacity = 0;
  for (const ArcIndex arc : arcs) {
    bytes += request.background.empty() ? 0 : request.background[arc];
    capacity += network.arc(arc).capacity;
  }
  return bytes / capacity;
}

/// For trees of height 1, in which a root sends every copy itself.
double direct_bound(const Network& network, const PackingRequest& request) {
  const double total = std::accumulate(request.amounts.begin(), request.amounts.end(), 0.0);
  double bound = 0;
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    const double own = request.amounts[rank];
    const double bytes = own * (network.rank_count() - 1) + (request.there_and_back ? total - own : 0);
    bound = std::max(bound, shared_time(network, request, network.out(network.ranks()[rank]), bytes));
  }
  return bound;
}

/// The time that the ranks' own links need, and that of the background alone.
double degree_bound(const Network& network, const PackingRequest& request) {
  const auto time = [&](std::span<const ArcIndex> arcs, double bytes) {
    return shared_time(network, request, arcs, bytes);
  };
  const double total = std::accumulate(request.amounts.begin(), request.amounts.end(), 0.0);
  double bound = 0;
  Path exits;
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    const NodeIndex node = network.ranks()[rank];
    const double own = request.amounts[rank];
    bound = std::max({bound, time(network.in(node), request.there_and_back ? total : total - own),
                      time(network.out(node), request.there_and_back ? total : own)});
    exits.insert(exits.end(), network.out(node).begin(), network.out(node).end());
  }
  if (!request.there_and_back || !network.has_aggregators()) {
    bound = std::max(bound, time(exits, total * (network.rank_count() - 1) * (request.there_and_back ? 2 : 1)));
  }
  for (ArcIndex arc = 0; arc < network.arcs().size(); ++arc) {
    bound = std::max(bound, time({&arc, 1}, 0));
  }
  return bound;
}

std::uint32_t tallest_tree(std::span<const Commodity> commodities) {
  std::uint32_t height = 0;
  for (const Commodity& commodity : commodities) {
    for (const Column& column : commodity.columns) {
      height = std::max(height, column.weight > 0 ? column.tree.height() : 0);
    }
  }
  return height;
}

/// Allows one more level at a time, until that meets the target or comes near what any height would give.
void solve_by_height(CongestionProblem& problem, const PackingRequest& request, Budget& budget) {
  double target = request.target;
  const bool small = problem.network().rank_count() <= thresholds::exact_packing_ranks;
  const auto solve = [&](std::uint32_t tallest) {
    const SolverOptions options{.target = target,
                                .tolerance = thresholds::height_gain,
                                .phases = small ? thresholds::phases_before_program : thresholds::tree_packing_phases,
                                .least_saving = thresholds::tree_packing_saving,
                                .tallest = tallest};
    descend(problem, options, budget);
    if (small) {
      generate_columns(problem, options, budget);
    }
    return problem.congestion(problem.loads());
  };
  const auto near = [&](double best) { return std::max(target, best * (1 + thresholds::height_gain)); };
  const auto met = [&](double time) {
    return time <= near(problem.bound().seconds_per_byte) * (1 + thresholds::target_slack);
  };
  std::vector<Commodity> unlimited;
  for (std::uint32_t height = met(direct_bound(problem.network(), request)) ? 1 : 2;; ++height) {
    if (!unlimited.empty() && (height >= tallest_tree(unlimited) || budget.exhausted())) {
      problem.commodities() = std::move(unlimited);
      return;
    }
    const double time = solve(height);
    height = std::max(height, tallest_tree(problem.commodities()));
    if (!met(time) && height >= thresholds::usual_height && unlimited.empty()) {
      unlimited = problem.commodities();
      target = near(solve(absent));
      std::swap(unlimited, problem.commodities());
    }
    if (met(time)) {
      return;
    }
  }
}

/// Gives a tree's whole weight to another of its root, the lightest first, wherever no arc then takes over `time`.
void merge_trees(CongestionProblem& problem, double time, Budget& budget) {
  std::vector<std::pair<Commodity*, Column*>> givers;
  for (Commodity& commodity : problem.commodities()) {
    std::erase_if(commodity.columns, [](const Column& column) { return column.weight == 0; });
    for (Column& column : commodity.columns) {
      givers.emplace_back(&commodity, &column);
    }
  }
  std::ranges::stable_sort(givers, {}, [](const auto& giver) { return giver.second->weight; });
  std::vector<double> loads = problem.loads();
  // Returns the time of the tree's busiest arc.
  const auto add = [&](const Commodity& commodity, const Column& column, double amount) {
    double busiest = 0;
    problem.for_each_arc(commodity, column, [&](ArcIndex arc) {
      busiest = std::max(busiest, (loads[arc] += amount) / problem.network().arc(arc).capacity);
    });
    budget.spend(column.tree.arcs().size());
    return busiest;
  };
  for (const auto& [commodity, giver] : givers) {
    const double amount = std::exchange(giver->weight, 0);
    add(*commodity, *giver, -amount);
    Column* taker = giver;
    double least = time;
    for (Column& other : commodity->columns) {
      if (other.weight > 0 && !budget.exhausted()) {
        if (const double busiest = add(*commodity, other, amount); busiest <= least) {
          least = busiest;
          taker = &other;
        }
        add(*commodity, other, -amount);
      }
    }
    add(*commodity, *taker, amount);
    taker->weight += amount;
  }
}

}  // namespace

std::vector<std::vector<WeightedTree>> pack_trees(const Network& network, const PackingRequest& request,
                                                  Budget& budget) {
  std::vector<std::vector<WeightedTree>> trees(network.rank_count());
  std::vector<Commodity> commodities;
  for (Rank rank = 0; rank < network.rank_count(); ++rank) {
    if (request.amounts[rank] > 0) {
      commodities.push_back(
          {.source = network.ranks()[rank], .amount = request.amounts[rank], .there_and_back = request.there_and_back});
    }
  }
  if (commodities.empty()) {
    return trees;
  }
  if (network.rank_count() == 1) {
    return {{WeightedTree{}}};
  }
  CongestionProblem problem(network, std::move(commodities), {degree_bound(network, request)}, request.background);
  solve_by_height(problem, request, budget);
  const double time = problem.congestion(problem.loads());
  const bool met = time <= request.target * (1 + thresholds::target_slack);
  merge_trees(problem, met ? std::max(time, request.target) : time * (1 + thresholds::merging_loss), budget);
  for (std::size_t number = 0; number < problem.commodities().size(); ++number) {
    trees[network.rank_of(problem.commodities()[number].source)] = problem.take_trees(number);
  }
  return trees;
}

}  // namespace topoplan::planner::congestion
