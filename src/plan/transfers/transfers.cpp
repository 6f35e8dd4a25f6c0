#include <fmt/format.h>

#include <algorithm>

#include "model/structure/tiers.hpp"
#include "plan/congestion/solver.hpp"
#include "plan/congestion/thresholds.hpp"
#include "plan/transfers/timing.hpp"

namespace topoplan {
namespace planner::transfers {
namespace {

std::vector<congestion::Commodity> pairs_of(std::span<const TransferRequest> rows,
                                            std::span<const std::size_t> by_pair) {
  std::vector<congestion::Commodity> pairs;
  pairs.reserve(by_pair.size());
  for (const std::size_t row : by_pair) {
    const auto& [from, to, size] = rows[row];
    if (pairs.empty() || pairs.back().source != from || pairs.back().sink != to) {
      pairs.push_back({.source = from, .sink = to});
    }
    pairs.back().amount += static_cast<double>(size.count());
  }
  return pairs;
}

std::vector<double> by_arc(const Network& network, auto figure) {
  std::vector<double> figures;
  for (const Arc& arc : network.arcs()) {
    figures.push_back(figure(arc));
  }
  return figures;
}

/// Puts each pair on one good route.
void route_directly(const Topology& topology, congestion::CongestionProblem& problem) {
  const Network& network = problem.network();
  const Router router(network);
  const std::vector<double> slowness = by_arc(network, [](const Arc& arc) { return 1 / arc.capacity; });
  congestion::Budget budget(Duration(thresholds::relaying_seconds));
  for (std::size_t number = 0; number < problem.commodities().size(); ++number) {
    congestion::Commodity& pair = problem.commodities()[number];
    Tree route;
    if (Path path; router.route(network.rank_of(pair.source), network.rank_of(pair.sink), path)) {
      route.add_edge(path, 0);
    } else {
      route = problem.path(number, slowness, 0, budget).tree;
    }
    if (route.edge_count() == 0) {
      throw Error(
          fmt::format("'{}' cannot reach '{}'", topology.nodes()[pair.source].id, topology.nodes()[pair.sink].id));
    }
    if (budget.exhausted()) {
      throw Error("too many transfers need long relayed routes on a topology this large; plan them in batches");
    }
    pair.columns.emplace_back(std::move(route), pair.amount);
  }
}

/// What leaves or enters a group of devices must cross its border.
double border_bound(const Network& network, std::span<const congestion::Commodity> pairs) {
  double bound = 0;
  for (const Tier& tier : find_tiers(network)) {
    // Outwards for each group, then inwards.
    const auto cross = [&](std::vector<double>& totals, NodeIndex from, NodeIndex to, double amount) {
      for (const auto& [inside, side] : {std::pair(tier.group[from], 0U), std::pair(tier.group[to], 1U)}) {
        if (inside != absent && tier.group[from] != tier.group[to]) {
          totals[side * tier.group_count + inside] += amount;
        }
      }
    };
    std::vector<double> capacities(std::size_t{2} * tier.group_count);
    std::vector<double> bytes = capacities;
    for (const Arc& arc : network.arcs()) {
      cross(capacities, arc.from, arc.to, arc.capacity);
    }
    for (const congestion::Commodity& pair : pairs) {
      cross(bytes, pair.source, pair.sink, pair.amount);
    }
    for (std::size_t border = 0; border < bytes.size(); ++border) {
      bound = bytes[border] > 0 ? std::max(bound, bytes[border] / capacities[border]) : bound;
    }
  }
  return bound;
}

/// Each pair's least latency, or 0 where the work ran out. The pairs learn those routes.
std::vector<double> learn_promptest(congestion::CongestionProblem& problem) {
  const std::vector<double> latencies = by_arc(problem.network(), [](const Arc& arc) { return arc.latency; });
  congestion::Budget budget(Duration(thresholds::latency_search_seconds));
  std::vector<double> least(problem.commodities().size());
  for (std::size_t number = 0; number < least.size() && !budget.exhausted(); ++number) {
    congestion::Column column = problem.path(number, latencies, 0, budget);
    least[number] = congestion::total_latency(problem.network(), column.tree.arcs());
    problem.commodities()[number].learn(std::move(column));
  }
  return least;
}

TransferPlan best_plan(const Topology& topology, const Network& network, std::span<const TransferRequest> rows) {
  const std::vector<std::size_t> by_pair = rows_by_pair(rows);
  std::vector<congestion::Commodity> unrouted = pairs_of(rows, by_pair);
  congestion::Bound border{border_bound(network, unrouted)};
  congestion::CongestionProblem problem(network, std::move(unrouted), std::move(border));
  std::vector<congestion::Commodity>& pairs = problem.commodities();
  route_directly(topology, problem);
  TransferPlan best = timetable(network, rows, by_pair, pairs);
  if (pairs.empty()) {
    return best;
  }
  // Later plans are more intricate, so they must gain something.
  const auto consider = [&](std::span<const congestion::Commodity> routed, double gain) {
    TransferPlan plan = timetable(network, rows, by_pair, routed);
    if (plan.time.seconds() < best.time.seconds() * (1 - gain)) {
      best = std::move(plan);
    }
  };
  const bool exact = pairs.size() <= thresholds::exact_pairs && network.arcs().size() <= thresholds::exact_arcs;
  const std::vector<congestion::Commodity> direct = exact ? pairs : std::vector<congestion::Commodity>();
  congestion::Budget budget(Duration(thresholds::transfer_descent_seconds));
  congestion::descend(problem, {.tolerance = thresholds::transfer_tolerance}, budget);
  const std::vector<double> latencies = learn_promptest(problem);
  const std::vector<congestion::Commodity> descended = exact ? pairs : std::vector<congestion::Commodity>();
  if (exact) {
    for (std::size_t number = 0; number < pairs.size(); ++number) {
      pairs[number].learn(direct[number].columns.front());
    }
    budget = congestion::Budget(Duration(thresholds::transfer_program_seconds));
    congestion::generate_columns(problem, {.exact = true}, budget);
    consider(pairs, thresholds::optimal_gap);
  }
  const auto [least, most] = std::minmax_element(latencies.begin(), latencies.end());
  const double limit = std::max(problem.bound().seconds_per_byte + *least, *most);
  // Bisects for the earliest deadline that can be met.
  budget = congestion::Budget(Duration(thresholds::transfer_program_seconds));
  double missed = limit;
  for (int tries = 0;
       exact && tries < thresholds::deadline_tries && best.time.seconds() > missed * (1 + thresholds::deadline_gap);
       ++tries) {
    const double deadline = (missed + best.time.seconds()) / 2;
    if (congestion::meet_deadline(problem, deadline, budget)) {
      consider(pairs, thresholds::optimal_gap);
    }
    missed = best.time.seconds() > deadline * (1 + thresholds::deadline_slack) ? deadline : missed;
  }
  consider(exact ? descended : pairs, thresholds::descended_gain);
  // Only rounding can put the limit above the plan.
  best.limit = Duration(limit < best.time.seconds() * (1 + 1e-9) ? std::min(limit, best.time.seconds()) : limit);
  return best;
}

}  // namespace
}  // namespace planner::transfers

TransferPlan plan_transfers(const Topology& topology, std::span<const TransferRequest> transfers,
                            std::span<const NodeIndex> relays) {
  if (transfers.empty()) {
    return {};
  }
  std::vector<NodeIndex> devices =
      relays.empty() ? topology.default_ranks() : std::vector(relays.begin(), relays.end());
  for (const TransferRequest& transfer : transfers) {
    devices.insert(devices.end(), {transfer.from, transfer.to});
  }
  std::sort(devices.begin(), devices.end());
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  TransferPlan best = planner::transfers::best_plan(topology, Network(topology, std::move(devices), false), transfers);
  for (std::size_t row = 0; row < transfers.size(); ++row) {
    best.transfers[row].request = transfers[row];
  }
  return best;
}

}  // namespace topoplan
