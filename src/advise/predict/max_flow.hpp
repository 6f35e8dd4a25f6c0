// One maximum flow over a few chosen arcs, by Dinic's algorithm. Its cost does not depend on the rest of the graph.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::advise::prediction {

class MaxFlow {
 public:
  /// The two ends, under indices that no topology has.
  static constexpr NodeIndex source = absent - 1;
  static constexpr NodeIndex sink = absent - 2;

  void add(NodeIndex from, NodeIndex to, double capacity);
  /// Uses up the arcs.
  double solve();

 private:
  struct Edge {
    std::uint32_t to;
    double room;
  };

  std::uint32_t vertex(NodeIndex node);
  bool find_levels();
  double augment();

  std::unordered_map<NodeIndex, std::uint32_t> vertices_{{source, 0}, {sink, 1}};
  std::vector<std::vector<std::uint32_t>> out_{2};
  std::vector<Edge> edges_;  // Edge i ^ 1 is the reverse of edge i.
  std::vector<std::uint32_t> level_;
  std::vector<std::uint32_t> tried_;
};

}  // namespace topoplan::advise::prediction
