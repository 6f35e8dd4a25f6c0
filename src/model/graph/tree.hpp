// A tree whose edges are routes between nodes that hold data: ranks and aggregating switches.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline graph {

/// Parents' edges come before their children's.
class Tree {
 public:
  /// `depth` counts the edges above this one.
  void add_edge(std::span<const ArcIndex> path, std::uint32_t depth) {
    arcs_.insert(arcs_.end(), path.begin(), path.end());
    edges_.push_back({static_cast<std::uint32_t>(arcs_.size()), depth});
    height_ = std::max(height_, depth + 1);
  }

  [[nodiscard]] std::size_t edge_count() const { return edges_.size(); }
  [[nodiscard]] std::span<const ArcIndex> path(std::size_t edge) const {
    const std::uint32_t start = edge == 0 ? 0 : edges_[edge - 1].end;
    return std::span(arcs_).subspan(start, edges_[edge].end - start);
  }
  [[nodiscard]] std::uint32_t depth(std::size_t edge) const { return edges_[edge].depth; }
  /// In edges.
  [[nodiscard]] std::uint32_t height() const { return height_; }
  /// For each edge, the height of what hangs from it, itself included.
  [[nodiscard]] std::vector<std::uint32_t> heights(const Network& network) const;
  /// Of all edges; an arc appears once for each use.
  [[nodiscard]] const std::vector<ArcIndex>& arcs() const { return arcs_; }

 private:
  struct Edge {
    std::uint32_t end;
    std::uint32_t depth;
  };

  std::vector<Edge> edges_;
  std::vector<ArcIndex> arcs_;
  std::uint32_t height_ = 0;
};

struct WeightedTree {
  Tree tree;
  double weight = 1;
};

}  // namespace topoplan::inline model::inline graph
