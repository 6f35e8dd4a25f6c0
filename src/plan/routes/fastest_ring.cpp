// Up to 16 ranks, Held and Karp's dynamic programme finds the order whose narrowest hop is widest. No ring can beat
// that, and it is the answer unless its hops get in each other's way; then backtracking closes the gap.
#include "plan/routes/fastest_ring.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include "model/paths/widths.hpp"

namespace topoplan::planner::routing {
namespace {

constexpr Rank most_for_all_orders = 16;

using Matrix = std::vector<std::vector<double>>;

struct Tour {
  Ring order;
  double cost = infinity;
};

/// The cycle whose hops' costs, folded by `join`, are least.
template <typename Join>
Tour cheapest_tour(const Matrix& cost, Join join) {
  // The last rank is the start, and so is in no set.
  const std::size_t count = cost.size() - 1;
  const std::size_t everyone = (std::size_t{1} << count) - 1;
  std::vector<double> best((everyone + 1) * count, infinity);
  const auto cheapest_way = [&](std::size_t set, std::size_t to) {
    std::pair way(set == 0 ? cost[count][to] : infinity, count);
    for (std::size_t last = 0; last < count; ++last) {
      if ((set >> last & 1U) != 0) {
        way = std::min(way, {join(best[set * count + last], cost[last][to]), last});
      }
    }
    return way;
  };
  for (std::size_t set = 1; set <= everyone; ++set) {
    for (std::size_t last = 0; last < count; ++last) {
      if ((set >> last & 1U) != 0) {
        best[set * count + last] = cheapest_way(set ^ std::size_t{1} << last, last).first;
      }
    }
  }
  Tour tour{{static_cast<Rank>(count)}, cheapest_way(everyone, count).first};
  for (std::size_t set = everyone; set != 0; set ^= std::size_t{1} << tour.order.back()) {
    tour.order.push_back(static_cast<Rank>(cheapest_way(set, tour.order.back()).second));
  }
  std::reverse(tour.order.begin(), tour.order.end());
  return tour;
}

/// The most that the narrowest hop of any order can have to itself.
double widest_tour(const RingLayer& layer) {
  Matrix cost;
  for (Rank from = 0; from < layer.network().rank_count(); ++from) {
    auto& row = cost.emplace_back(rank_widths(layer.network(), from, layer.relays()));
    std::transform(row.begin(), row.end(), row.begin(), std::negate());
  }
  return -cheapest_tour(cost, [](double a, double b) { return std::max(a, b); }).cost;
}

/// The order that passes the fewest links, which is the least likely to pass one twice.
Ring shortest_tour(RingLayer& layer, const Lanes& lanes) {
  const Rank count = layer.network().rank_count();
  Matrix cost(count, std::vector(count, infinity));
  for (Rank from = 0; from < count; ++from) {
    for (Rank to = 0; to < count; ++to) {
      if (const auto path = from == to ? std::nullopt : layer.route(from, to, lanes)) {
        cost[from][to] = static_cast<double>(path->size());
      }
    }
  }
  return cheapest_tour(cost, std::plus()).order;
}

/// The ranks as a depth-first search meets them. Where all nodes forward, this ring needs no link twice.
Ring depth_first_tour(const Network& network, const Lanes& lanes) {
  Ring order;
  std::vector<bool> seen(network.node_count());
  for (std::vector<NodeIndex> stack{network.ranks().front()}; !stack.empty();) {
    const NodeIndex node = stack.back();
    stack.pop_back();
    if (seen[node]) {
      continue;
    }
    seen[node] = true;
    if (network.is_rank(node)) {
      order.push_back(network.rank_of(node));
    }
    for (const ArcIndex arc : network.out(node)) {
      if (lanes[arc] > 0) {
        stack.push_back(network.arc(arc).to);
      }
    }
  }
  return order;
}

/// Lays the order at the highest rate that it can, by bisection from `limit` down, and keeps it if it is the best yet.
void try_order(RingLayer& layer, const std::vector<double>& capacities, const Ring& order, double limit,
               FastestRing& best) {
  const auto fits = [&](double rate) {
    Lanes lanes = lanes_at(capacities, rate);
    const std::optional<LaidRing> ring = layer.lay(order, lanes);
    if (const double reached = ring ? rate_of(layer.network(), *ring) : 0; reached > best.rate) {
      best = {*ring, reached};
    }
    return ring.has_value();
  };
  if (best.rate >= limit || fits(limit)) {
    return;
  }
  const std::set<double> widths(capacities.begin(), capacities.end());
  // At this rate every hop could pass the narrowest link.
  std::vector<double> rates{*widths.begin() / static_cast<double>(order.size())};
  rates.insert(rates.end(), widths.begin(), widths.lower_bound(limit));
  std::erase_if(rates, [&](double rate) { return rate <= best.rate; });
  for (std::size_t low = 0, high = rates.size(); low < high;) {
    if (const std::size_t middle = (low + high) / 2; fits(rates[middle])) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
}

}  // namespace

FastestRing fastest_ring(RingLayer& layer, const std::vector<double>& capacities, std::vector<Ring> orders) {
  const Network& network = layer.network();
  const bool small = network.rank_count() <= most_for_all_orders;
  const double limit = small ? widest_tour(layer) : spanning_width(network, 0);
  if (limit == 0) {
    return {};
  }
  const Lanes wide = lanes_at(capacities, limit);
  orders.push_back(small ? shortest_tour(layer, wide) : depth_first_tour(network, wide));
  FastestRing best;
  for (const Ring& order : orders) {
    try_order(layer, capacities, order, limit, best);
  }

  constexpr double faster = 1 + 1e-9;
  const double slowest = *std::min_element(capacities.begin(), capacities.end()) / network.rank_count();
  while (best.rate * faster < limit) {
    const FoundRings found = search_rings(network, lanes_at(capacities, std::max(best.rate * faster, slowest)),
                                          {.passing = layer.passing(), .prove = true});
    if (found.rings.empty()) {
      best.optimal = found.exhausted;
      return best;
    }
    best = {found.rings.front(), rate_of(network, found.rings.front())};
  }
  best.optimal = true;
  return best;
}

}  // namespace topoplan::planner::routing
