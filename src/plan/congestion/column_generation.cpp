// Solves the master program, offers it the cheapest columns at its dual prices, and repeats until it takes none.
#include <algorithm>

#include "plan/congestion/master_program.hpp"
#include "plan/congestion/solver.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {
namespace {

bool suits_simplex(CongestionProblem& problem) {
  double entries = 0;
  for (const Commodity& commodity : problem.commodities()) {
    for (const Column& column : commodity.columns) {
      entries += static_cast<double>(column.tree.arcs().size()) * (commodity.there_and_back ? 2 : 1);
    }
  }
  const std::size_t rows = problem.network().arcs().size() + problem.commodities().size();
  return entries * static_cast<double>(rows) <= thresholds::largest_program;
}

/// Whether the commodity before it gets the same offers.
bool repeats_source(std::span<const Commodity> commodities, std::size_t number) {
  const Commodity& commodity = commodities[number];
  return commodity.pooled && !commodity.is_path() && commodity.source == commodities[number - 1].source;
}

/// Prim's rule can miss the cheapest tree where the prices differ by direction.
bool offer_arborescences(CongestionProblem& problem, MasterProgram& program, std::uint32_t tallest, Budget& budget) {
  const double toll = thresholds::charge_per_level / problem.deliveries() / 16;
  CongestionProblem::KnownRoutes known;
  bool taken = false;
  for (std::size_t number = 0; number < problem.commodities().size() && !budget.exhausted(); ++number) {
    const Commodity& commodity = problem.commodities()[number];
    if (commodity.is_path() || commodity.there_and_back || !commodity.members.empty() ||
        repeats_source(problem.commodities(), number)) {
      continue;
    }
    Column column = problem.arborescence(number, program.prices(), toll, known, budget);
    taken = (column.tree.height() <= tallest && program.consider(number, std::move(column))) || taken;
  }
  return taken;
}

/// Under a limit on the height, tolls from slight to heavy give trees from cheap to low.
bool offer_columns(CongestionProblem& problem, MasterProgram& program, double charge, std::uint32_t tallest,
                   Budget& budget) {
  const double slight = charge / problem.deliveries();
  bool taken = false;
  const auto offer = [&](CheapTrees::Tolls tolls) {
    for (std::size_t number = 0; number < problem.commodities().size() && !budget.exhausted(); ++number) {
      if (!repeats_source(problem.commodities(), number)) {
        taken = program.consider(number, problem.cheapest(number, program.prices(), tolls, budget)) || taken;
      }
    }
  };
  offer({slight, slight, tallest});
  if (tallest != absent) {
    for (const double toll : thresholds::level_tolls) {
      offer({slight, toll / problem.deliveries(), tallest});
    }
    if (!taken) {
      offer({slight, slight, tallest, true, true});
    }
  }
  return taken;
}

/// Under a deadline each commodity has its own price for latency, and so its own search.
bool offer_timely_paths(CongestionProblem& problem, MasterProgram& program, Budget& budget) {
  const double slight = thresholds::tie_breaking_charge / problem.deliveries();
  std::vector<double> prices = program.prices();
  bool taken = false;
  for (std::size_t number = 0; number < problem.commodities().size() && !budget.exhausted(); ++number) {
    const double per_second = program.latency_price(number);
    if (per_second > 0) {
      for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
        prices[arc] = program.prices()[arc] + per_second * problem.network().arc(arc).latency;
      }
      budget.spend(prices.size() / 4);
      taken = program.consider(number, problem.lone_path(number, prices, slight, budget)) || taken;
    }
  }
  return taken;
}

/// Lowers the tallest tree a level at a time, for as long as that costs next to nothing.
void lower_trees(CongestionProblem& problem, MasterProgram& program, Budget& budget) {
  const double reserve = std::max(0.0, budget.left() - thresholds::most_lowering_work);
  const double acceptable = program.time() * (1 + thresholds::lowering_loss);
  for (std::uint32_t height = program.height(); height > 1; height = program.height()) {
    program.limit_height(height - 1);
    for (int round = 0;; ++round) {
      if (!program.solve(budget)) {
        return;
      }
      if (program.height() < height && program.time() <= acceptable) {
        break;
      }
      if (round == thresholds::lowering_rounds || !budget.covers(reserve) ||
          !(offer_columns(problem, program, thresholds::charge_per_level, height - 1, budget) ||
            offer_arborescences(problem, program, height - 1, budget))) {
        return;
      }
    }
    program.adopt();
  }
}

}  // namespace

void generate_columns(CongestionProblem& problem, const SolverOptions& options, Budget& budget) {
  if (budget.exhausted() || !(options.exact || suits_simplex(problem))) {
    return;
  }
  MasterProgram program(problem, options.exact ? 0 : thresholds::charge_per_level);
  const double charge = options.exact ? thresholds::tie_breaking_charge : thresholds::charge_per_level;
  program.set_target(options.target);
  program.limit_height(options.tallest);
  const auto done = [&] {
    return program.time() <= std::max(options.target, problem.bound().seconds_per_byte) * (1 + thresholds::optimal_gap);
  };
  for (int round = 0;; ++round) {
    if (!program.solve(budget)) {
      return;
    }
    program.adopt();
    if (!done()) {
      problem.raise_bound(program.prices(), options.exact ? 0 : thresholds::bottleneck_cutoff, budget);
    }
    if (done() || round == thresholds::generation_rounds ||
        !(offer_columns(problem, program, charge, options.tallest, budget) ||
          offer_arborescences(problem, program, options.tallest, budget))) {
      break;
    }
  }
  if (options.lower_trees) {
    lower_trees(problem, program, budget);
  } else if (options.exact && program.shorten(budget)) {
    program.adopt();
  }
}

bool meet_deadline(CongestionProblem& problem, double deadline, Budget& budget) {
  MasterProgram program(problem, 0, deadline);
  for (int round = 0; program.solve(budget); ++round) {
    if (program.time() <= deadline) {
      const bool solved = program.shorten(budget);
      if (solved) {
        program.adopt();
      }
      return solved;
    }
    if (round == thresholds::deadline_rounds || !offer_timely_paths(problem, program, budget)) {
      break;
    }
  }
  return false;
}

}  // namespace topoplan::planner::congestion
