#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "graph/tiers.hpp"
#include "transfers/splitting.hpp"
#include "transfers/timing.hpp"

namespace topoplan {
namespace transfers {
namespace {

/// Sorted by their ends.
std::vector<Demand> demands_of(std::span<const TransferRequest> rows) {
  std::map<std::pair<NodeIndex, NodeIndex>, Demand> pairs;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (const auto& [from, to, size] = rows[row]; from != to && size.count() > 0) {
      Demand& demand = pairs.try_emplace({from, to}, Demand{from, to}).first->second;
      demand.bytes += static_cast<double>(size.count());
      demand.rows.push_back(row);
    }
  }
  std::vector<Demand> demands;
  demands.reserve(pairs.size());
  for (auto& [ends, demand] : pairs) {
    demands.push_back(std::move(demand));
  }
  return demands;
}

/// Puts each demand on one good route.
void route_directly(const Topology& topology, const Network& network, std::vector<Demand>& demands) {
  constexpr std::uint64_t most_work = 500'000'000;
  const Router router(network);
  RouteSearch search(network);
  std::vector<double> slowness;
  for (const Arc& arc : network.arcs()) {
    slowness.push_back(1 / arc.capacity);
  }
  for (const std::span<Demand> run : by_source(demands)) {
    bool explored = false;
    for (Demand& demand : run) {
      Path path;
      if (!router.route(network.rank_of(demand.from), network.rank_of(demand.to), path)) {
        if (!std::exchange(explored, true)) {
          search.explore(run, slowness);
        }
        if (search.cost_to(demand.to) == infinity) {
          throw Error(
              fmt::format("'{}' cannot reach '{}'", topology.nodes()[demand.from].id, topology.nodes()[demand.to].id));
        }
        path = search.path_to(demand.to);
      }
      demand.share_of(network, std::move(path));
      demand.shares.front().bytes = demand.bytes;
    }
    if (search.work() > most_work) {
      throw Error("too many transfers need long relayed routes on a topology this large; plan them in batches");
    }
  }
}

/// What leaves or enters a group of devices must cross its border.
double border_bound(const Network& network, const std::vector<Demand>& demands) {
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
    for (const Demand& demand : demands) {
      cross(bytes, demand.from, demand.to, demand.bytes);
    }
    for (std::size_t border = 0; border < bytes.size(); ++border) {
      bound = bytes[border] > 0 ? std::max(bound, bytes[border] / capacities[border]) : bound;
    }
  }
  return bound;
}

/// Each demand's least latency, or 0 where the work ran out. The demands learn those routes.
std::vector<double> learn_promptest(const Network& network, std::vector<Demand>& demands) {
  constexpr std::uint64_t most_work = 10'000'000;
  std::vector<double> latencies;
  for (const Arc& arc : network.arcs()) {
    latencies.push_back(arc.latency);
  }
  RouteSearch search(network);
  std::vector<double> least;
  for (const std::span<Demand> run : by_source(demands)) {
    if (search.work() < most_work) {
      search.explore(run, latencies);
      for (Demand& demand : run) {
        least.push_back(search.cost_to(demand.to));
        demand.share_of(network, search.path_to(demand.to));
      }
    }
  }
  least.resize(demands.size());
  return least;
}

TransferPlan best_plan(const Topology& topology, const Network& network, std::span<const TransferRequest> rows) {
  std::vector<Demand> demands = demands_of(rows);
  route_directly(topology, network, demands);
  TransferPlan best = timetable(network, rows, demands);
  if (demands.empty()) {
    return best;
  }
  // Later plans are more intricate, so they must gain something.
  const auto consider = [&](double margin) {
    if (TransferPlan plan = timetable(network, rows, demands); plan.time.seconds() < best.time.seconds() * margin) {
      best = std::move(plan);
    }
  };
  constexpr double gain = 1 - 1e-6;
  Splitter splitter(network, demands, border_bound(network, demands));
  splitter.balance();
  const std::vector<double> latencies = learn_promptest(network, demands);
  const std::vector<Demand> balanced = demands;
  if (splitter.is_small()) {
    splitter.solve();
    consider(gain);
  }
  const auto [least, most] = std::minmax_element(latencies.begin(), latencies.end());
  const double limit = std::max(splitter.bound() + *least, *most);
  double missed = limit;
  for (int tries = 0; splitter.is_small() && tries < 16 && best.time.seconds() > missed * 1.0005; ++tries) {
    const double deadline = (missed + best.time.seconds()) / 2;
    if (splitter.meet(deadline)) {
      consider(gain);
    }
    missed = best.time.seconds() > deadline * 1.0001 ? deadline : missed;
  }
  demands = balanced;
  consider(0.999);
  // Only rounding can put the limit above the plan.
  best.limit = Duration(limit < best.time.seconds() * (1 + 1e-9) ? std::min(limit, best.time.seconds()) : limit);
  return best;
}

}  // namespace
}  // namespace transfers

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
  return transfers::best_plan(topology, Network(topology, std::move(devices), false), transfers);
}

}  // namespace topoplan
