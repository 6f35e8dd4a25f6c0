#include "advise/predict/local_rings.hpp"

#include <algorithm>

#include "model/graph/rings.hpp"

namespace topoplan::advise::prediction {
namespace {

/// Up to here the ranks of a ring over PCIe are put in a good order.
constexpr std::size_t most_reordered = 32;

/// Each rank has a link of one rate to each other, so the rings can use all links alike.
bool is_even_mesh(const Network& part) {
  const std::size_t ranks = part.rank_count();
  return part.node_count() == ranks && part.arcs().size() == ranks * (ranks - 1) &&
         std::ranges::all_of(part.arcs(), [&](const Arc& arc) { return arc.capacity == part.arc(0).capacity; });
}

/// The sizes of the groups of ranks that a part joins.
std::vector<std::size_t> domain_sizes(const Network& part) {
  DisjointSets sets(part.node_count());
  for (const Arc& arc : part.arcs()) {
    sets.join(arc.from, arc.to);
  }
  std::vector<std::size_t> sizes(part.node_count());
  for (const NodeIndex rank : part.ranks()) {
    ++sizes[sets.of(rank)];
  }
  std::erase(sizes, 0);
  return sizes;
}

/// Puts each rank into the ring where that lengthens it least.
Nodes near_order(const Nodes& ranks, LocalRoutes& routes) {
  Nodes order{ranks.front()};
  std::vector<double> hops{0};  // From each rank of the order to the next.
  for (const NodeIndex rank : std::span(ranks).subspan(1)) {
    std::vector<double> away;
    for (const NodeIndex other : order) {
      away.push_back(routes.distance(other, rank));
    }
    const auto longer = [&](std::size_t after) { return away[after] + away[(after + 1) % away.size()] - hops[after]; };
    std::size_t best = 0;
    for (std::size_t after = 1; after < order.size(); ++after) {
      best = longer(after) <= longer(best) ? after : best;
    }
    const auto place = static_cast<std::ptrdiff_t>(best + 1);
    hops[best] = away[best];
    hops.insert(hops.begin() + place, away[(best + 1) % away.size()]);
    order.insert(order.begin() + place, rank);
  }
  return order;
}

/// No more rings than this can leave each rank.
std::size_t fewest_lanes(const Network& part, const Lanes& lanes) {
  std::size_t fewest = most_channels;
  for (const NodeIndex rank : part.ranks()) {
    std::size_t own = 0;
    for (const ArcIndex arc : part.out(rank)) {
      own += lanes[arc];
    }
    fewest = std::min(fewest, own);
  }
  return fewest;
}

}  // namespace

Channels LocalRings::filling(double rate) const {
  return rules_.best(false, rate, [&](double speed, std::size_t) {
    return static_cast<std::size_t>(std::min<double>(most_channels, rate / speed));
  });
}

Network LocalRings::scale_up_part(const LocalRanks& node, Nodes& nodes) {
  nodes = node.ranks;
  for (std::uint32_t place = 0; place < nodes.size(); ++place) {
    place_[nodes[place]] = place;
  }
  std::vector<Arc> arcs;
  for (std::uint32_t place = 0; place < nodes.size(); ++place) {
    for (const ArcIndex arc : layers_.graph.out(nodes[place])) {
      const NodeIndex peer = layers_.graph.arc(arc).to;
      if (layers_.wires[arc].layer != Layer::scale_up) {
        continue;
      }
      if (place_[peer] == absent && layers_.graph.forwards(peer) && !layers_.graph.is_rank(peer)) {
        place_[peer] = static_cast<std::uint32_t>(nodes.size());
        nodes.push_back(peer);
      }
      if (place_[peer] != absent) {
        arcs.push_back({place, place_[peer], rules_.estimate(layers_.wires[arc])});
      }
    }
  }
  for (const NodeIndex member : nodes) {
    place_[member] = absent;
  }
  return layers_.graph.part(nodes, std::move(arcs));
}

// NCCL's search runs out of time before it would share a link among more channels than it must. It relays only where
// no ring can do without.
LocalRings::Found LocalRings::search(const Network& part) const {
  std::vector<double> capacities(part.arcs().size());
  std::ranges::transform(part.arcs(), capacities.begin(), &Arc::capacity);
  std::vector<LaidRing> best;
  Channels channels;
  for (const Passing passing : {Passing::forwarders, Passing::anything}) {
    Lanes tried(capacities.size());
    channels = rules_.best(false, 0, [&](double speed, std::size_t to_beat) -> std::size_t {
      if (!best.empty() && std::ranges::count(tried, 0) == 0) {
        return 0;
      }
      const Lanes lanes = lanes_at(capacities, speed);
      const std::size_t wanted = fewest_lanes(part, lanes);
      if (std::exchange(tried, lanes) == lanes || wanted <= to_beat) {
        return 0;
      }
      std::vector<LaidRing> rings = search_rings(part, lanes, {wanted, passing}).rings;
      return rings.size() > to_beat ? (best = std::move(rings)).size() : 0;
    });
    if (!best.empty()) {
      break;
    }
  }
  Found found{channels, {}, best.size()};
  for (const LaidRing& ring : best) {
    for (const ArcIndex arc : ring.arcs) {
      found.hops.emplace_back(part.arc(arc).from, part.arc(arc).to);
    }
  }
  return found;
}

Channels LocalRings::lay_one_ring(const LocalRanks& node, bool both_ways, double bytes, RingLoads& loads) {
  const Nodes order = node.ranks.size() > most_reordered ? node.ranks : near_order(node.ranks, routes_);
  double slot = infinity;
  for (std::size_t place = 0; place < order.size(); ++place) {
    const NodeIndex next = order[(place + 1) % order.size()];
    Loads& own = place + 1 < order.size() ? loads.chain : loads.closing;
    routes_.send(order[place], next, both_ways ? bytes / 2 : bytes, own);
    if (both_ways) {
      routes_.send(next, order[place], bytes / 2, own);
    }
    for (const ArcIndex arc : layers_.graph.out(order[place])) {
      slot = std::min(slot, rules_.estimate(layers_.wires[arc]));
    }
  }
  return both_ways ? Channels{2, slot / 2} : Channels{1, slot};
}

NodeRings LocalRings::lay(const LocalRanks& node, double bytes, RingLoads& loads) {
  Nodes nodes;
  const Network part = scale_up_part(node, nodes);
  NodeRings rings;
  for (const NodeIndex rank : part.ranks()) {
    double links = 0;
    bool switched = false;
    for (const ArcIndex arc : part.out(rank)) {
      links += part.arc(arc).capacity;
      switched = switched || layers_.kind(nodes[part.arc(arc).to]) == NodeKind::switch_;
    }
    rings.links = std::min(rings.links, links);
    rings.wiring = switched ? rings.wiring : Wiring::direct;
  }
  if (const std::vector<std::size_t> domains = domain_sizes(part); domains.size() > 1) {
    // Two groups of linked GPUs get two channels, which a tree needs, however little joins them.
    const bool split = std::ranges::count_if(domains, [](std::size_t size) { return size > 1; }) == 2;
    const Channels channels = lay_one_ring(node, split, bytes, loads);
    return {channels, Wiring::pcie, channels.total()};
  }
  if (rings.wiring == Wiring::switched || is_even_mesh(part)) {
    // The rings of a mesh take each step from rank to rank equally often. Through switches, all steps are alike.
    routes_.send_shifted(node.ranks, rings.wiring == Wiring::switched ? 1 : node.ranks.size() - 1, bytes, loads.chain);
    rings.channels = rules_.doubled(filling(rings.links));
    return rings;
  }
  std::vector<double> wiring{static_cast<double>(part.rank_count())};
  for (const Arc& arc : part.arcs()) {
    wiring.insert(wiring.end(), {static_cast<double>(arc.from), static_cast<double>(arc.to), arc.capacity});
  }
  const auto [entry, fresh] = known_.try_emplace(std::move(wiring));
  const Found& found = fresh ? entry->second = search(part) : entry->second;
  for (const auto& [from, to] : found.hops) {
    loads.chain[layers_.graph.find(nodes[from], nodes[to])] += bytes / static_cast<double>(found.rings);
  }
  rings.channels = found.rings > 0 ? rules_.doubled(found.channels) : lay_one_ring(node, false, bytes, loads);
  return rings;
}

}  // namespace topoplan::advise::prediction
