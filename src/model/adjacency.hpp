// The links at each node, for searches that work on the topology itself.
#pragma once

#include <compare>
#include <functional>
#include <numeric>
#include <span>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

class Adjacency {
 public:
  struct Entry {
    NodeIndex to = 0;
    std::uint32_t link = 0;  ///< Its place in Topology::links().

    auto operator<=>(const Entry&) const = default;
  };

  /// The active links, each in the directions that it runs.
  static Adjacency of_traffic(const Topology& topology);
  /// A simple graph: the chosen links run both ways, and one stands for all that are parallel.
  static Adjacency of_shape(const Topology& topology, const std::function<bool(const Link&)>& chosen);

  /// Sorted by their far end, so that parallel links lie together. Loops are left out.
  [[nodiscard]] std::span<const Entry> at(NodeIndex node) const {
    return std::span(entries_).subspan(first_[node], first_[node + 1] - first_[node]);
  }
  [[nodiscard]] std::span<const Entry> between(NodeIndex from, NodeIndex to) const;

 private:
  Adjacency(const Topology& topology, const std::function<bool(const Link&)>& chosen, bool simple);

  std::vector<std::uint32_t> first_;
  std::vector<Entry> entries_;
};

}  // namespace topoplan::inline model
