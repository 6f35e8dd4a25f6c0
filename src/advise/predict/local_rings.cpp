#include "advise/predict/local_rings.hpp"

#include <algorithm>

#include "model/graph/rings.hpp"

namespace topoplan::advise::prediction {
namespace {

/// Up to here each next rank of a ring over PCIe is chosen from all the others.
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

// Relays are tried only while no ring has been found without them.
LocalRings::Found LocalRings::search(const Network& part) const {
  std::vector<double> capacities(part.arcs().size());
  std::ranges::transform(part.arcs(), capacities.begin(), &Arc::capacity);
  std::vector<LaidRing> best;
  bool relays = true;
  Lanes tried;
  const Channels channels = rules_.best(false, 0, [&](double speed, std::size_t to_beat) -> std::size_t {
    const Lanes lanes = lanes_at(capacities, speed);
    const std::size_t wanted = fewest_lanes(part, lanes);
    if (wanted <= to_beat || std::exchange(tried, lanes) == lanes) {
      return 0;
    }
    std::vector<LaidRing> rings = search_rings(part, lanes, {wanted, Passing::forwarders}).rings;
    const bool relayed = rings.size() <= to_beat && relays;
    if (relayed) {
      rings = search_rings(part, lanes, {wanted, Passing::anything}).rings;
    }
    if (rings.size() <= to_beat) {
      return 0;
    }
    relays = relayed;
    best = std::move(rings);
    return best.size();
  });
  Found found{channels, {}, best.size()};
  for (const LaidRing& ring : best) {
    for (const ArcIndex arc : ring.arcs) {
      found.hops.emplace_back(part.arc(arc).from, part.arc(arc).to);
    }
  }
  return found;
}

Channels LocalRings::lay_one_ring(const LocalRanks& node, bool both_ways, double bytes, RingLoads& loads) {
  Nodes order = node.ranks;
  for (auto next = order.begin() + 1; order.size() <= most_reordered && next != order.end(); ++next) {
    std::vector<std::size_t> distances;
    for (auto other = next; other != order.end(); ++other) {
      distances.push_back(routes_.distance(next[-1], *other));
    }
    const auto nearest = next + (std::ranges::min_element(distances) - distances.begin());
    std::rotate(next, nearest, nearest + 1);
  }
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
