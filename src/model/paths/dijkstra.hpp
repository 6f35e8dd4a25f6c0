// Dijkstra's algorithm for any length that does not fall along a route. The caller supplies the graph, by offering the
// neighbours of each node that is settled. A search takes O(m log m) for the m offers that it gets.
//
//   for (search.start(source, 0); const auto node = search.settle();) {
//     for (const ArcIndex arc : network.out(*node)) {
//       search.offer(network.arc(arc).to, search.length(*node) + network.arc(arc).latency, arc);
//     }
//   }
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline paths {

template <typename Length>
class Dijkstra {
 public:
  /// Only a length below `unreached` reaches a node.
  Dijkstra(std::size_t nodes, Length unreached) : unreached_(unreached), length_(nodes, unreached), via_(nodes) {}

  /// Forgets the last search, in the time that it took.
  void start(NodeIndex source, Length length) {
    for (const NodeIndex node : reached_) {
      length_[node] = unreached_;
    }
    reached_.clear();
    open_.clear();
    offer(source, length, absent);
  }

  /// `via` is the caller's note of the way there, such as the last arc.
  void offer(NodeIndex node, Length length, std::uint32_t via) {
    if (length < length_[node]) {
      reached_.push_back(node);
      length_[node] = length;
      via_[node] = via;
      open_.emplace_back(length, node);
      std::push_heap(open_.begin(), open_.end(), std::greater<>());
    }
  }

  /// The nearest node that is still open; of equal ones, the first.
  std::optional<NodeIndex> settle() {
    while (!open_.empty()) {
      std::pop_heap(open_.begin(), open_.end(), std::greater<>());
      const auto [length, node] = open_.back();
      open_.pop_back();
      if (length == length_[node]) {
        return node;
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] Length length(NodeIndex node) const { return length_[node]; }
  /// `absent` for the source.
  [[nodiscard]] std::uint32_t via(NodeIndex node) const { return via_[node]; }

 private:
  Length unreached_;
  std::vector<Length> length_;
  std::vector<std::uint32_t> via_;
  std::vector<NodeIndex> reached_;
  std::vector<std::pair<Length, NodeIndex>> open_;
};

}  // namespace topoplan::inline model::inline paths
