#include "model/graph/arborescence.hpp"

#include <algorithm>

#include "base/interruption.hpp"
#include "model/graph/cheap_trees.hpp"

namespace topoplan::inline model::inline graph {
namespace {

struct Edge {
  std::uint32_t from;
  std::uint32_t to;
  double cost;
  std::size_t source = 0;  // Its place in the list that it was contracted from.
};

/// Numbers the cycles that the entries form from 0, and then the other vertices. Returns how many numbers that took.
std::uint32_t contract(const std::vector<Edge>& edges, const std::vector<std::size_t>& entry, std::uint32_t root,
                       std::vector<std::uint32_t>& merged) {
  std::uint32_t count = 0;
  merged.assign(entry.size(), absent);
  std::vector<std::uint32_t> seen_from(entry.size(), absent);
  for (std::uint32_t start = 0; start < entry.size(); ++start) {
    std::uint32_t vertex = start;
    for (; vertex != root && seen_from[vertex] == absent; vertex = edges[entry[vertex]].from) {
      seen_from[vertex] = start;
    }
    if (vertex != root && seen_from[vertex] == start) {
      for (; merged[vertex] == absent; vertex = edges[entry[vertex]].from) {
        merged[vertex] = count;
      }
      ++count;
    }
  }
  for (std::uint32_t& number : merged) {
    number = number == absent ? count++ : number;
  }
  return count;
}

/// For each vertex but the root, the place in `edges` of the edge that enters it.
std::vector<std::size_t> cheapest_entries(const std::vector<Edge>& edges, std::uint32_t vertices, std::uint32_t root) {
  std::vector<std::size_t> entry(vertices, edges.size());
  for (std::size_t place = 0; place < edges.size(); ++place) {
    std::size_t& best = entry[edges[place].to];
    best = best == edges.size() || edges[place].cost < edges[best].cost ? place : best;
  }
  std::vector<std::uint32_t> merged;
  const std::uint32_t fewer = contract(edges, entry, root, merged);
  if (fewer == vertices) {
    return entry;
  }
  std::vector<Edge> smaller;
  for (std::size_t place = 0; place < edges.size(); ++place) {
    const Edge& edge = edges[place];
    if (merged[edge.from] != merged[edge.to]) {
      smaller.push_back({merged[edge.from], merged[edge.to], edge.cost - edges[entry[edge.to]].cost, place});
    }
  }
  for (const std::size_t chosen : cheapest_entries(smaller, fewer, merged[root])) {
    if (chosen < smaller.size()) {
      entry[edges[smaller[chosen].source].to] = smaller[chosen].source;
    }
  }
  return entry;
}

}  // namespace

Arborescences::Arborescences(const Network& network, std::span<const double> prices, double toll_per_hop) {
  CheapTrees search(network, false);
  for (const NodeIndex sender : network.ranks()) {
    search.explore(sender, prices, toll_per_hop);
    auto& costs = cost_.emplace_back();
    auto& routes = route_.emplace_back();
    for (const NodeIndex receiver : network.ranks()) {
      // A route by way of another rank is no cheaper than that rank's own.
      const Path path = search.path_to(receiver).arcs();
      const auto ends_at_rank = [&](ArcIndex arc) { return network.is_rank(network.arc(arc).to); };
      costs.push_back(std::count_if(path.begin(), path.end(), ends_at_rank) == 1 ? search.cost_to(receiver) : infinity);
      routes.push_back(path);
    }
  }
}

Tree Arborescences::from(Rank root) const {
  allow_interruption();
  const auto ranks = static_cast<Rank>(cost_.size());
  std::vector<Edge> edges;
  for (Rank from = 0; from < ranks; ++from) {
    for (Rank to = 0; to < ranks; ++to) {
      if (to != root && cost_[from][to] < infinity) {
        edges.push_back({from, to, cost_[from][to]});
      }
    }
  }
  const auto entry = cheapest_entries(edges, ranks, root);
  Tree tree;
  std::vector<std::pair<Rank, std::uint32_t>> reached{{root, 0}};
  for (std::size_t next = 0; next < reached.size(); ++next) {
    const auto [parent, depth] = reached[next];
    for (Rank child = 0; child < ranks; ++child) {
      if (child != root && edges[entry[child]].from == parent) {
        tree.add_edge(route_[parent][child], depth);
        reached.emplace_back(child, depth + 1);
      }
    }
  }
  return tree;
}

}  // namespace topoplan::inline model::inline graph
