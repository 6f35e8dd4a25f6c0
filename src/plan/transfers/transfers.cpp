#include <fmt/format.h>

#include <algorithm>

#include "model/paths/router.hpp"
#include "plan/congestion/solver.hpp"
#include "plan/congestion/thresholds.hpp"
#include "plan/transfers/border_bound.hpp"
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

/// Puts each pair that has no route yet on one good one. Returns the first that is out of reach, if any.
const congestion::Commodity* route_directly(congestion::CongestionProblem& problem, const Router& router) {
  const Network& network = problem.network();
  const std::vector<double> slowness = by_arc(network, [](const Arc& arc) { return 1 / arc.capacity; });
  congestion::Budget budget{Duration(thresholds::relaying_seconds)};
  for (std::size_t number = 0; number < problem.commodities().size(); ++number) {
    congestion::Commodity& pair = problem.commodities()[number];
    if (!pair.columns.empty()) {
      continue;
    }
    Tree route;
    if (Path path; router.route(network.rank_of(pair.source), network.rank_of(pair.sink), path)) {
      route.add_edge(path, 0);
    } else {
      route = problem.path(number, slowness, 0, budget).tree;
    }
    if (route.edge_count() == 0) {
      return &pair;
    }
    if (budget.exhausted()) {
      throw Error("too many transfers need long relayed routes on a topology this large; plan them in batches");
    }
    pair.columns.emplace_back(std::move(route), pair.amount);
  }
  return nullptr;
}

/// Routes the pairs as plain copies as far as that goes. Returns whether it goes for all.
bool route_plainly(const Network& network, const Router& router, std::vector<congestion::Commodity>& pairs) {
  const Network unrelayed = network.without_relays();
  congestion::CongestionProblem problem(unrelayed, std::move(pairs), {});
  const bool whole = route_directly(problem, router) == nullptr;
  pairs = std::move(problem.commodities());
  return whole;
}

/// Each pair's least latency, or 0 where the work ran out. The pairs learn those routes.
std::vector<double> learn_promptest(congestion::CongestionProblem& problem) {
  const std::vector<double> latencies = by_arc(problem.network(), [](const Arc& arc) { return arc.latency; });
  congestion::Budget budget{Duration(thresholds::latency_search_seconds)};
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
  std::vector<congestion::Commodity> copies = pairs_of(rows, by_pair);
  std::optional<Router> router(network);
  const bool plain = route_plainly(network, *router, copies);
  congestion::CongestionProblem problem(network, std::move(copies), border_bound(network, rows));
  std::vector<congestion::Commodity>& pairs = problem.commodities();
  if (const congestion::Commodity* stranded = route_directly(problem, *router)) {
    throw Error(fmt::format("'{}' cannot reach '{}'{}", topology.nodes()[stranded->source].id,
                            topology.nodes()[stranded->sink].id, network.relays() ? "" : " without a relay"));
  }
  router.reset();
  TransferPlan best = timetable(network, rows, by_pair, pairs);
  best.plain_time = plain ? std::optional(best.time) : std::nullopt;
  if (pairs.empty()) {
    return best;
  }
  // Later plans are more intricate, so they must gain something.
  const auto consider = [&](std::span<const congestion::Commodity> routed, double gain) {
    TransferPlan plan = timetable(network, rows, by_pair, routed);
    if (plan.time.seconds() < best.time.seconds() * (1 - gain)) {
      plan.plain_time = best.plain_time;
      best = std::move(plan);
    }
  };
  const bool exact = pairs.size() <= thresholds::exact_pairs && network.arcs().size() <= thresholds::exact_arcs;
  const std::vector<congestion::Commodity> direct = exact ? pairs : std::vector<congestion::Commodity>();
  congestion::Budget budget{Duration(thresholds::transfer_descent_seconds)};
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
                            std::span<const NodeIndex> relays, Relaying relaying) {
  if (transfers.empty()) {
    return {.transfers = {}, .plain_time = Duration()};
  }
  std::vector<NodeIndex> devices =
      relays.empty() ? topology.default_ranks() : std::vector(relays.begin(), relays.end());
  for (const TransferRequest& transfer : transfers) {
    devices.insert(devices.end(), {transfer.from, transfer.to});
  }
  std::sort(devices.begin(), devices.end());
  devices.erase(std::unique(devices.begin(), devices.end()), devices.end());
  Network network(topology, std::move(devices), false);
  if (relaying == Relaying::forbidden) {
    network = network.without_relays();
  }
  TransferPlan best = planner::transfers::best_plan(topology, network, transfers);
  for (std::size_t row = 0; row < transfers.size(); ++row) {
    best.transfers[row].request = transfers[row];
  }
  return best;
}

}  // namespace topoplan
