// Rings side by side: a few families of orders are laid until the lanes run out, and search_rings tries for more if
// that falls short of a cut.
#include <algorithm>

#include "model/structure/tiers.hpp"
#include "plan/routes/fastest_ring.hpp"
#include "plan/routes/ring_orders.hpp"
#include "topoplan/routes.hpp"

namespace topoplan {

using namespace planner::routing;

namespace {

constexpr std::size_t most_rings = 256;

/// The links that join accelerators without PCIe or a NIC.
struct ScaleUp {
  std::vector<double> capacities;  ///< By arc.
  double slowest = infinity;       ///< Of one of a rank's own links; a Link may stand for several.
};

ScaleUp scale_up_of(const Topology& topology, const Network& network) {
  ScaleUp fabric{std::vector<double>(network.arcs().size())};
  for (const Link& link : topology.links()) {
    const ArcIndex arc = network.find(link.from, link.to);
    if (!is_scale_up(link.kind) || link.status != LinkStatus::active || arc == absent) {
      continue;
    }
    const double capacity = link.bandwidth.value().bytes_per_second();
    fabric.capacities[arc] += capacity;
    if (!link.directed) {
      fabric.capacities[network.twin(arc)] += capacity;
    }
    if (network.is_rank(link.from) || network.is_rank(link.to)) {
      fabric.slowest = std::min(fabric.slowest, capacity / link.count);
    }
  }
  return fabric;
}

/// Every ring leaves and enters every group of every tier.
std::size_t cut_bound(const Network& network, const std::vector<Tier>& tiers, const Lanes& lanes) {
  std::size_t bound = absent;
  for (const Tier& tier : tiers) {
    for (const auto& [near, far] : {std::pair(&Arc::from, &Arc::to), std::pair(&Arc::to, &Arc::from)}) {
      std::vector<std::size_t> border(tier.group_count);
      for (ArcIndex index = 0; index < lanes.size(); ++index) {
        const Arc& arc = network.arc(index);
        if (const std::uint32_t group = tier.group[arc.*near]; group != absent && group != tier.group[arc.*far]) {
          border[group] += lanes[index];
        }
      }
      bound = std::min(bound, *std::min_element(border.begin(), border.end()));
    }
  }
  return bound;
}

/// Lays the orders in turn, again and again, until none fits.
std::vector<LaidRing> fill(RingLayer& layer, std::vector<Ring> orders, Lanes lanes, std::size_t wanted) {
  std::vector<LaidRing> rings;
  while (!orders.empty() && rings.size() < wanted) {
    std::vector<Ring> fitting;
    for (Ring& order : orders) {
      if (auto ring = rings.size() < wanted ? layer.lay(order, lanes) : std::nullopt) {
        rings.push_back(std::move(*ring));
        fitting.push_back(std::move(order));
      }
    }
    orders = std::move(fitting);
  }
  return rings;
}

FoundRings side_by_side(RingLayer& layer, const Lanes& lanes, const std::vector<Tier>& tiers, const Nesting& nesting,
                        const Ring& fastest) {
  const std::size_t bound = cut_bound(layer.network(), tiers, lanes);
  const std::size_t wanted = std::min(bound, most_rings);
  FoundRings best;
  const auto consider = [&](const auto& make_orders) {
    if (best.rings.size() < wanted) {
      std::vector<LaidRing> rings = fill(layer, make_orders(), lanes, wanted);
      if (rings.size() > best.rings.size()) {
        best.rings = std::move(rings);
      }
    }
  };
  for (const Nesting::Runs& runs : nesting.levels) {
    const std::size_t box = common_length(runs);
    if (box < 2 || box > most_rings) {
      continue;
    }
    for (std::size_t stride = 1; stride < box && stride <= 4; stride *= 2) {
      consider([&] { return orders_by_rail(nesting, box, stride); });
    }
    consider([&] { return orders_by_zigzag(nesting, box); });
    consider([&] { return orders_by_inner_rings(layer.network(), nesting, box); });
  }
  consider([&] { return std::vector{fastest, Ring(fastest.rbegin(), fastest.rend())}; });
  if (best.rings.size() < wanted) {
    FoundRings found =
        search_rings(layer.network(), lanes, {.wanted = wanted, .passing = layer.passing(), .prove = true});
    if (found.rings.size() >= best.rings.size()) {
      best = std::move(found);
    }
  }
  best.exhausted = best.exhausted || best.rings.size() == bound;
  return best;
}

/// Turned to start at rank 0.
DeviceRing with_nodes(const Network& network, LaidRing laid) {
  std::ranges::rotate(laid.order, std::ranges::min_element(laid.order));
  std::ranges::rotate(laid.arcs, std::ranges::find(laid.arcs, network.ranks().front(),
                                                   [&](ArcIndex arc) { return network.arc(arc).from; }));
  DeviceRing ring{{}, {network.ranks().front()}};
  for (const Rank rank : laid.order) {
    ring.order.push_back(network.ranks()[rank]);
  }
  for (const ArcIndex arc : laid.arcs) {
    ring.route.push_back(network.arc(arc).to);
  }
  return ring;
}

}  // namespace

Rings best_rings(const Topology& topology, const std::vector<NodeIndex>& devices) {
  if (devices.empty()) {
    throw Error("a ring needs at least one device");
  }
  const Network network(topology, devices, false);
  if (devices.size() == 1) {
    const DeviceRing alone{devices, devices};
    return {alone, Bandwidth(infinity), true, false, {alone}, Bandwidth(infinity), true};
  }
  require_reachable(topology, network, 0, false);
  if (!network.symmetric()) {
    require_reachable(topology, network.reversed(), 0, true);
  }
  std::vector<double> capacities(network.arcs().size());
  std::transform(network.arcs().begin(), network.arcs().end(), capacities.begin(),
                 [](const Arc& arc) { return arc.capacity; });
  const ScaleUp scale_up = scale_up_of(topology, network);
  const std::vector<Tier> tiers = find_tiers(network);
  const Nesting nesting = nest(network, Router(network), tiers);
  std::vector<Ring> orders = find_rings(network, nesting.order, 1);
  orders.insert(orders.begin(), nesting.order);

  std::optional<RingLayer> layer(std::in_place, network, scale_up.capacities, false);
  FastestRing fastest = fastest_ring(*layer, capacities, orders);
  if (fastest.rate == 0) {
    fastest = fastest_ring(layer.emplace(network, scale_up.capacities, true), capacities, orders);
  }

  const double rate = std::min(scale_up.slowest, fastest.rate);
  const auto pack = [&](const std::vector<double>& usable) {
    return side_by_side(*layer, lanes_at(usable, rate), tiers, nesting, fastest.ring.order);
  };
  FoundRings packed = pack(scale_up.capacities);
  if (packed.rings.empty()) {
    packed = pack(capacities);
  }
  if (packed.rings.empty()) {
    packed.rings.push_back(fastest.ring);
  }

  Rings result{with_nodes(network, fastest.ring),
               Bandwidth(fastest.rate),
               fastest.optimal,
               layer->relays(),
               {},
               Bandwidth(rate),
               packed.exhausted};
  for (const LaidRing& ring : packed.rings) {
    result.side_by_side.push_back(with_nodes(network, ring));
  }
  return result;
}

}  // namespace topoplan
