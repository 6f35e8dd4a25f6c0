#include "plan/collective/cluster/multipath.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/interruption.hpp"
#include "plan/collective/cluster/band.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

Path arcs_to_switches(const Network& network, const ClusterStructure& structure, NodeIndex node) {
  Path arcs;
  for (const ArcIndex arc : network.out(node)) {
    if (structure.height[network.arc(arc).to] != absent && network.twin(arc) != absent) {
      arcs.push_back(arc);
    }
  }
  return arcs;
}

}  // namespace

SwitchGraph::SwitchGraph(const Network& network, const ClusterStructure& structure, double tolerance)
    : network_(network), leaves_(structure.leaves) {
  double cable_count = 0;
  for (const NodeIndex leaf : leaves_) {
    cable_count += static_cast<double>(uplinks_.emplace_back(arcs_to_switches(network, structure, leaf)).size());
  }
  // Weights of their own let leaves make up for what their partners lack. With many partners that evens out anyway.
  const bool few = cable_count * leaf_count() <= thresholds::most_work_leaf_by_leaf;
  std::vector<NodeIndex> nodes;
  std::map<std::vector<std::pair<NodeIndex, std::int64_t>>, std::uint32_t> kinds;
  for (const NodeIndex leaf : leaves_) {
    std::vector<std::pair<NodeIndex, std::int64_t>> cables;
    for (const ArcIndex arc : uplinks_[structure.leaf_of[leaf]]) {
      const NodeIndex far = network.arc(arc).to;
      // A leaf that is cabled to another leaf is a kind of its own, since paths may have to pass through it.
      cables.emplace_back(far, few || structure.leaf_of[far] != absent
                                   ? -1 - std::int64_t{leaf}
                                   : band_of(network.two_way_capacity(arc), tolerance));
    }
    work_ += static_cast<double>(cables.size()) + 1;
    kinds_.push_back(kinds.try_emplace(std::move(cables), kinds.size()).first->second);
    if (kinds_.back() == nodes.size()) {
      nodes.push_back(leaf);
    }
  }
  kind_count_ = static_cast<std::uint32_t>(nodes.size());
  for (NodeIndex node = 0; node < network.node_count(); ++node) {
    if (structure.height[node] != absent && structure.leaf_of[node] == absent) {
      nodes.push_back(node);
    }
  }
  std::vector<std::uint32_t> vertex_of(network.node_count(), absent);
  for (std::uint32_t vertex = 0; vertex < nodes.size(); ++vertex) {
    vertex_of[nodes[vertex]] = vertex;
  }
  for (const NodeIndex node : nodes) {
    auto& hops = hops_.emplace_back();
    for (const ArcIndex arc : arcs_to_switches(network, structure, node)) {
      if (const std::uint32_t far = vertex_of[network.arc(arc).to]; far != absent) {
        hops.push_back({far, arc});
      }
    }
    work_ += 2 * static_cast<double>(hops.size());
  }
  work_ *= kind_count_;
}

Multipath::Multipath(const SwitchGraph& graph) : graph_(graph), weights_(graph.network().arcs().size()) {
  double widest = 0;
  for (const Arc& arc : graph.network().arcs()) {
    widest = std::max(widest, arc.capacity);
  }
  for (const auto& hops : graph.hops()) {
    for (const SwitchGraph::Hop& hop : hops) {
      // A path over one spine then weighs as much as its two links carry.
      weights_[hop.arc] = std::sqrt(graph.network().two_way_capacity(hop.arc) / widest);
    }
  }
  Paths paths;
  std::vector<double> counts;
  for (std::uint32_t kind = 0; kind < graph.kind_count(); ++kind) {
    find_paths(kind, paths);
    counts.assign(graph.hops().size(), 0);
    counts[kind] = 1;
    std::uint32_t farthest = kind;
    for (const std::uint32_t vertex : paths.nearest_first) {
      farthest = vertex < graph.kind_count() ? vertex : farthest;
      for (const SwitchGraph::Hop& hop : graph.hops()[vertex]) {
        counts[vertex] += paths.distance[hop.to] < paths.distance[vertex] ? counts[hop.to] : 0;
      }
    }
    counts[kind] = static_cast<double>(graph.hops()[kind].size());
    std::transform(counts.begin(), counts.begin() + graph.kind_count(), std::back_inserter(path_counts_),
                   [](double count) { return static_cast<float>(count); });
    Path path;
    for (std::uint32_t vertex = farthest; !graph.hops()[vertex].empty() && (path.empty() || vertex != kind);) {
      const auto& hop = *std::min_element(graph.hops()[vertex].begin(), graph.hops()[vertex].end(),
                                          [&](auto a, auto b) { return paths.distance[a.to] < paths.distance[b.to]; });
      path.push_back(hop.arc);
      vertex = hop.to;
    }
    longest_ = path.size() > longest_.size() ? path : longest_;
  }
}

void Multipath::find_paths(std::uint32_t kind, Paths& paths) const {
  allow_interruption();
  paths.distance.assign(graph_.hops().size(), absent);
  paths.weight.assign(graph_.hops().size(), 0);
  paths.distance[kind] = 0;
  paths.weight[kind] = 1;
  paths.nearest_first.assign(1, kind);
  for (std::size_t next = 0; next < paths.nearest_first.size(); ++next) {
    const std::uint32_t near = paths.nearest_first[next];
    for (const auto& [far, arc] : graph_.hops()[near]) {
      if (paths.distance[far] == absent) {
        paths.distance[far] = paths.distance[near] + 1;
        paths.nearest_first.push_back(far);
      }
      paths.weight[far] += paths.distance[far] > paths.distance[near] ? paths.weight[near] * weights_[arc] : 0;
    }
  }
}

void Multipath::split(const Paths& paths, std::uint32_t vertex, std::vector<double>& shares) const {
  const std::uint32_t nearer = paths.distance[vertex] == 0 ? 1 : paths.distance[vertex] - 1;
  double total = 0;
  shares.clear();
  for (const auto& [next, arc] : graph_.hops()[vertex]) {
    total += shares.emplace_back(paths.distance[next] == nearer ? weights_[arc] * paths.weight[next] : 0);
  }
  for (double& share : shares) {
    share = total > 0 ? share / total : 0;
  }
}

/// A path's first and last arcs are counted leaf by leaf, and those between them kind by kind.
void Multipath::add_loads_towards(std::uint32_t kind, const LeafTraffic& traffic, std::vector<double>& loads) const {
  Paths paths;
  find_paths(kind, paths);
  std::vector<std::vector<double>> first_hops(graph_.kind_count());
  std::vector<double> passing(graph_.hops().size());
  for (std::uint32_t leaf = 0; leaf < graph_.leaf_count(); ++leaf) {
    const double sent = traffic.sent(leaf, kind);
    const double received = traffic.received(leaf, kind);
    if (sent + received == 0) {
      continue;
    }
    const std::uint32_t own = graph_.kind_of(leaf);
    if (first_hops[own].empty()) {
      split(paths, own, first_hops[own]);
    }
    for (std::size_t place = 0; place < first_hops[own].size(); ++place) {
      const ArcIndex arc = graph_.uplinks(leaf)[place];
      const std::uint32_t next = graph_.hops()[own][place].to;
      loads[arc] += sent * first_hops[own][place];
      loads[graph_.network().twin(arc)] += next == kind ? 0 : received * first_hops[own][place];
      passing[next] += sent * first_hops[own][place];
    }
  }
  std::vector<double> shares;
  for (auto vertex = paths.nearest_first.rbegin(); paths.distance[*vertex] > 1; ++vertex) {
    if (passing[*vertex] > 0) {
      split(paths, *vertex, shares);
      for (std::size_t place = 0; place < shares.size(); ++place) {
        loads[graph_.hops()[*vertex][place].arc] += passing[*vertex] * shares[place];
        passing[graph_.hops()[*vertex][place].to] += passing[*vertex] * shares[place];
      }
    }
  }
}

std::vector<double> Multipath::loads(const LeafTraffic& traffic) const {
  std::vector<double> loads(weights_.size());
  for (std::uint32_t kind = 0; kind < graph_.kind_count(); ++kind) {
    add_loads_towards(kind, traffic, loads);
  }
  return loads;
}

void Multipath::favour_idle_links(const std::vector<double>& times) {
  const Network& network = graph_.network();
  // The leaves of a kind share their weights, so each weight answers for the busiest of them.
  std::vector<double> busy = times;
  for (std::uint32_t leaf = 0; leaf < graph_.leaf_count(); ++leaf) {
    for (std::size_t place = 0; place < graph_.uplinks(leaf).size(); ++place) {
      const ArcIndex shared = graph_.hops()[graph_.kind_of(leaf)][place].arc;
      busy[shared] = busy[network.twin(shared)] = std::max(busy[shared], times[graph_.uplinks(leaf)[place]]);
    }
  }
  const double peak = *std::max_element(times.begin(), times.end());
  // Every link of a path corrects the path's weight, so each may make only its part of the correction.
  const auto part_of = [&](double correction) {
    for (std::size_t links = 1; links < longest_.size(); links *= 2) {
      correction = std::sqrt(correction);
    }
    return correction;
  };
  for (const auto& hops : graph_.hops()) {
    for (const SwitchGraph::Hop& hop : hops) {
      weights_[hop.arc] *= part_of(std::min(peak / busy[hop.arc], thresholds::largest_weight_change));
    }
  }
}

std::vector<double> Multipath::balance(const LeafTraffic& traffic, double target, bool there_and_back) {
  const Network& network = graph_.network();
  std::vector<double> best_loads;
  std::vector<double> best_weights;
  std::vector<double> times(weights_.size());
  double best = infinity;
  int idle_rounds = 0;
  const double rounds = std::min<double>(thresholds::balancing_rounds, thresholds::most_balancing_work / graph_.work());
  for (int round = 0;; ++round) {
    std::vector<double> carried = loads(traffic);
    double peak = 0;
    for (ArcIndex arc = 0; arc < carried.size(); ++arc) {
      if (carried[arc] > 0) {
        const ArcIndex twin = network.twin(arc);
        const double load = there_and_back ? carried[arc] + carried[twin] : std::max(carried[arc], carried[twin]);
        times[arc] = times[twin] = load / network.two_way_capacity(arc);
        peak = std::max(peak, times[arc]);
      }
    }
    idle_rounds = peak < best * (1 - thresholds::balancing_gain) ? 0 : idle_rounds + 1;
    if (peak < best) {
      best = peak;
      best_loads = std::move(carried);
      best_weights = weights_;
    }
    if (best <= target || idle_rounds >= thresholds::idle_balancing_rounds || round + 1 >= rounds) {
      weights_ = std::move(best_weights);
      return best_loads;
    }
    favour_idle_links(times);
  }
}

struct Multipath::Walk {
  const Paths& paths;
  std::uint32_t from;
  std::uint32_t to;
  double low;
  double high;
  const Visit& visit;
  Path path{};
};

void Multipath::descend(Walk& walk, std::uint32_t vertex, double start, double end) const {
  const Network& network = graph_.network();
  std::vector<double> shares;
  split(walk.paths, vertex, shares);
  while (shares.back() == 0) {
    shares.pop_back();
  }
  double from = start;
  for (std::size_t place = 0; place < shares.size() && from < walk.high; ++place) {
    const double to = place + 1 == shares.size() ? end : std::min(end, from + (end - start) * shares[place]);
    if (to > std::max(from, walk.low)) {
      const auto& [next, shared] = graph_.hops()[vertex][place];
      const ArcIndex arc = walk.path.empty() ? graph_.uplinks(walk.from)[place] : shared;
      const bool arrives = walk.paths.distance[next] == 0;
      walk.path.push_back(arrives ? network.find(network.arc(arc).from, graph_.leaf(walk.to)) : arc);
      arrives ? walk.visit(walk.path, std::max(from, walk.low), std::min(to, walk.high))
              : descend(walk, next, from, to);
      walk.path.pop_back();
    }
    from = to;
  }
}

void Multipath::for_each_path(std::uint32_t from, std::uint32_t to, double low, double high, Cache& cache,
                              const Visit& visit) const {
  if (from == to) {
    visit({}, low, high);
    return;
  }
  const auto [paths, is_new] = cache.try_emplace(graph_.kind_of(to));
  if (is_new) {
    find_paths(graph_.kind_of(to), paths->second);
  }
  Walk walk{paths->second, from, to, low, high, visit};
  descend(walk, graph_.kind_of(from), 0, 1);
}

}  // namespace topoplan::planner::collectives::cluster
