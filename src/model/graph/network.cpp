#include "model/graph/network.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <tuple>
#include <utility>

namespace topoplan::inline model::inline graph {
namespace {

/// Shorter ids come first, so that gpu2 is before gpu10.
std::vector<NodeIndex> in_order_of_ids(const std::vector<Node>& nodes) {
  // The length and the first bytes, kept beside the index, decide nearly every comparison without a visit to the node.
  struct Key {
    std::uint64_t length;
    std::array<std::uint64_t, 2> start;
    NodeIndex node;
  };
  std::vector<Key> keys;
  keys.reserve(nodes.size());
  for (const Node& node : nodes) {
    Key key{node.id.size(), {}, static_cast<NodeIndex>(keys.size())};
    for (std::size_t place = 0; place < std::min(node.id.size(), sizeof key.start); ++place) {
      key.start[place / 8] = key.start[place / 8] << 8U | static_cast<unsigned char>(node.id[place]);
    }
    keys.push_back(key);
  }
  std::stable_sort(keys.begin(), keys.end(), [&](const Key& a, const Key& b) {
    return std::tie(a.length, a.start[0], a.start[1], nodes[a.node].id) <
           std::tie(b.length, b.start[0], b.start[1], nodes[b.node].id);
  });
  std::vector<NodeIndex> order(keys.size());
  std::transform(keys.begin(), keys.end(), order.begin(), [](const Key& key) { return key.node; });
  return order;
}

}  // namespace

std::string unknown_bandwidth(const Topology& topology, const Link& link) {
  return fmt::format("{}the link from '{}' to '{}' is needed, but its bandwidth is unknown",
                     link.line > 0 ? fmt::format("line {}: ", link.line) : "", topology.nodes()[link.from].id,
                     topology.nodes()[link.to].id);
}

Network::Adjacency::Adjacency(std::size_t nodes, const std::vector<Arc>& all, NodeIndex Arc::*end)
    : first(nodes + 1), arcs(all.size()) {
  for (const Arc& arc : all) {
    ++first[arc.*end + 1];
  }
  std::partial_sum(first.begin(), first.end(), first.begin());
  std::vector<std::uint32_t> next = first;
  for (ArcIndex index = 0; index < all.size(); ++index) {
    arcs[next[all[index].*end]++] = index;
  }
}

Network::Network(const Topology& topology, std::vector<NodeIndex> ranks, bool aggregation) {
  set_ranks(topology, std::move(ranks));
  take_links(topology, aggregation);
}

Network Network::with_cpus(const Topology& topology, std::vector<NodeIndex> ranks) {
  Network network;
  network.set_ranks(topology, std::move(ranks));
  network.take_links(topology, true, true);
  return network;
}

Network Network::canonical(const Topology& topology, const std::vector<NodeIndex>& ranks, bool aggregation) {
  Network network;
  network.set_ranks(topology, ranks);
  network.originals_ = in_order_of_ids(topology.nodes());
  network.numbers_.resize(network.node_count());
  network.ranks_.clear();
  const std::vector<Rank> given = network.rank_of_;
  for (NodeIndex node = 0; node < network.node_count(); ++node) {
    network.numbers_[network.originals_[node]] = node;
    network.rank_of_[node] = given[network.originals_[node]] == absent ? absent : network.rank_count();
    if (network.is_rank(node)) {
      network.ranks_.push_back(node);
    }
  }
  network.take_links(topology, aggregation);
  return network;
}

Network Network::part(std::span<const NodeIndex> nodes, std::vector<Arc> arcs) const {
  Network network;
  for (const NodeIndex node : nodes) {
    network.rank_of_.push_back(is_rank(node) ? network.rank_count() : absent);
    if (is_rank(node)) {
      network.ranks_.push_back(network.rank_count());
    }
    network.forwards_.push_back(forwards(node));
    network.aggregates_.push_back(aggregates(node));
  }
  network.set_arcs(std::move(arcs));
  network.levels_ = network.hops_from(network.ranks_);
  network.find_twins();
  return network;
}

Network Network::without_aggregation() const {
  Network network = *this;
  network.aggregates_.assign(node_count(), false);
  network.has_aggregators_ = false;
  return network;
}

Network Network::only(const std::vector<bool>& kept) const {
  Network network = *this;
  std::vector<Arc> arcs;
  for (ArcIndex index = 0; index < arcs_.size(); ++index) {
    if (kept[index]) {
      arcs.push_back(arcs_[index]);
    }
  }
  network.set_arcs(std::move(arcs));
  network.drop_dead_ends(aggregates_);
  network.twins_.clear();
  network.symmetric_ = true;
  network.has_aggregators_ = false;
  network.find_twins();
  return network;
}

void Network::set_ranks(const Topology& topology, std::vector<NodeIndex> ranks) {
  const auto& nodes = topology.nodes();
  ranks_ = std::move(ranks);
  rank_of_.assign(nodes.size(), absent);
  for (Rank rank = 0; rank < ranks_.size(); ++rank) {
    const NodeIndex node = ranks_[rank];
    if (node >= nodes.size()) {
      throw Error(fmt::format("rank {} is node {}, but there are {} nodes", rank, node, nodes.size()));
    }
    if (!can_be_rank(nodes[node].kind)) {
      throw Error(fmt::format("'{}' is a {}, which cannot be a rank", nodes[node].id, to_string(nodes[node].kind)));
    }
    if (std::exchange(rank_of_[node], rank) != absent) {
      throw Error(fmt::format("'{}' is a rank twice", nodes[node].id));
    }
  }
}

void Network::take_links(const Topology& topology, bool aggregation, bool cpus) {
  std::vector<bool> kept;
  for (NodeIndex number = 0; number < node_count(); ++number) {
    const Node& node = topology.nodes()[original(number)];
    forwards_.push_back(forwards_traffic(node));
    aggregates_.push_back(aggregation && node.aggregates);
    kept.push_back(aggregates_.back() || (cpus && node.kind == NodeKind::cpu));
  }

  const auto usable = [&](NodeIndex node) { return is_rank(node) || forwards(node); };
  std::vector<Arc> arcs;
  arcs.reserve(2 * topology.links().size());
  for (const Link& link : topology.links()) {
    const NodeIndex from = node_for(link.from);
    const NodeIndex to = node_for(link.to);
    if (link.status == LinkStatus::active && from != to && usable(from) && usable(to)) {
      const double capacity = link.bandwidth.value_or(Bandwidth()).bytes_per_second();
      const double latency = link.latency.value_or(Duration()).seconds();
      arcs.push_back({from, to, capacity, latency});
      if (!link.directed) {
        arcs.push_back({to, from, capacity, latency});
      }
    }
  }
  set_arcs(std::move(arcs));
  drop_dead_ends(kept);

  for (const Link& link : topology.links()) {
    if (!link.bandwidth && link.status == LinkStatus::active &&
        find(node_for(link.from), node_for(link.to)) != absent) {
      throw Error(unknown_bandwidth(topology, link));
    }
  }
  find_twins();
}

void Network::find_twins() {
  twins_.reserve(arcs_.size());
  for (const Arc& arc : arcs_) {
    twins_.push_back(find(arc.to, arc.from));
    symmetric_ = symmetric_ && twins_.back() != absent && arcs_[twins_.back()].capacity == arc.capacity;
    has_aggregators_ = has_aggregators_ || aggregates(arc.to);
  }
}

/// Merges parallel arcs and sorts them by their ends.
void Network::set_arcs(std::vector<Arc> arcs) {
  // Two stable counting sorts, so that parallel links add up in the same order in both directions.
  for (const auto end : {&Arc::to, &Arc::from}) {
    arcs_.clear();
    arcs_.reserve(arcs.size());
    for (const ArcIndex index : Adjacency(node_count(), arcs, end).arcs) {
      arcs_.push_back(arcs[index]);
    }
    arcs.swap(arcs_);
  }
  arcs_.clear();
  for (const Arc& arc : arcs) {
    if (arcs_.empty() || arcs_.back().from != arc.from || arcs_.back().to != arc.to) {
      arcs_.push_back(arc);
    } else {
      arcs_.back().capacity += arc.capacity;
      arcs_.back().latency = std::max(arcs_.back().latency, arc.latency);
    }
  }
  out_ = Adjacency(node_count(), arcs_, &Arc::from);
  in_ = Adjacency(node_count(), arcs_, &Arc::to);
}

void Network::drop_dead_ends(const std::vector<bool>& kept) {
  levels_ = hops_from(ranks_);
  std::vector<bool> dropped(node_count());
  std::vector<std::uint32_t> neighbours(node_count());
  const auto for_each_neighbour = [&](NodeIndex node, const auto& visit) {
    for (const ArcIndex index : out(node)) {
      visit(arcs_[index].to);
    }
    for (const ArcIndex index : in(node)) {
      if (find(node, arcs_[index].from) == absent) {
        visit(arcs_[index].from);
      }
    }
  };
  std::vector<NodeIndex> doomed;
  const auto consider = [&](NodeIndex node) {
    if (!dropped[node] && !is_rank(node) && (levels_[node] == absent || (neighbours[node] <= 1 && !kept[node]))) {
      dropped[node] = true;
      doomed.push_back(node);
    }
  };
  for (NodeIndex node = 0; node < node_count(); ++node) {
    for_each_neighbour(node, [&](NodeIndex /*neighbour*/) { ++neighbours[node]; });
    consider(node);
  }
  if (doomed.empty()) {
    return;
  }
  while (!doomed.empty()) {
    const NodeIndex node = doomed.back();
    doomed.pop_back();
    for_each_neighbour(node, [&](NodeIndex neighbour) {
      --neighbours[neighbour];
      consider(neighbour);
    });
  }
  std::erase_if(arcs_, [&](const Arc& arc) { return dropped[arc.from] || dropped[arc.to]; });
  out_ = Adjacency(node_count(), arcs_, &Arc::from);
  in_ = Adjacency(node_count(), arcs_, &Arc::to);
}

ArcIndex Network::find(NodeIndex from, NodeIndex to) const {
  const auto arcs = out(from);
  const auto found = std::partition_point(arcs.begin(), arcs.end(), [&](ArcIndex a) { return arcs_[a].to < to; });
  return found != arcs.end() && arcs_[*found].to == to ? *found : absent;
}

Network Network::reversed() const {
  Network turned = *this;
  std::swap(turned.out_, turned.in_);
  for (Arc& arc : turned.arcs_) {
    std::swap(arc.from, arc.to);
  }
  turned.levels_ = turned.hops_from(ranks_);
  return turned;
}

std::vector<std::uint32_t> Network::hops_from(std::span<const NodeIndex> sources) const {
  std::vector<std::uint32_t> hops(node_count(), absent);
  std::vector<NodeIndex> queue(sources.begin(), sources.end());
  for (const NodeIndex source : sources) {
    hops[source] = 0;
  }
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const ArcIndex index : out(queue[next])) {
      if (hops[arcs_[index].to] == absent) {
        hops[arcs_[index].to] = hops[queue[next]] + 1;
        queue.push_back(arcs_[index].to);
      }
    }
  }
  return hops;
}

void require_reachable(const Topology& topology, const Network& network, Rank source, bool reversed) {
  const NodeIndex start = network.ranks()[source];
  const auto hops = network.hops_from({&start, 1});
  for (const NodeIndex node : network.ranks()) {
    if (hops[node] == absent) {
      throw Error(
          fmt::format("'{}' cannot reach '{}': no active links lead there through ranks, switches, NICs or CPUs",
                      topology.nodes()[network.original(reversed ? node : start)].id,
                      topology.nodes()[network.original(reversed ? start : node)].id));
    }
  }
}

}  // namespace topoplan::inline model::inline graph
