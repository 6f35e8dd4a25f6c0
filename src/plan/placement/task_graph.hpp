// Who talks to whom and how much, without directions: what the searches cut and move.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace topoplan::planner::placement {

using Task = std::uint32_t;

/// All that one task sends to another.
struct Flow {
  Task from = 0;
  Task to = 0;
  double bytes = 0;
};

/// Sorts flows by their ends and adds up those with the same ends.
void merge_flows(std::vector<Flow>& flows);

class TaskGraph {
 public:
  struct Edge {
    std::uint32_t to = 0;
    double bytes = 0;  ///< In both directions together.
  };

  TaskGraph(std::uint32_t tasks, std::span<const Flow> flows);

  /// Vertex v becomes part of vertex `group[v]`, or is left out if that is `groups` or more.
  [[nodiscard]] TaskGraph contracted(std::span<const std::uint32_t> group, std::uint32_t groups) const;

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(weights_.size()); }
  [[nodiscard]] std::size_t edge_count() const { return edges_.size(); }
  /// How many tasks the vertex stands for.
  [[nodiscard]] std::uint32_t weight(std::uint32_t vertex) const { return weights_[vertex]; }
  [[nodiscard]] std::span<const Edge> edges(std::uint32_t vertex) const {
    return {edges_.data() + first_[vertex], edges_.data() + first_[vertex + 1]};
  }

 private:
  TaskGraph() = default;

  std::vector<std::uint32_t> weights_;
  std::vector<std::size_t> first_{0};
  std::vector<Edge> edges_;
};

}  // namespace topoplan::planner::placement
