#include "advise/predict/max_flow.hpp"

#include <algorithm>

#include "base/interruption.hpp"

namespace topoplan::advise::prediction {

std::uint32_t MaxFlow::vertex(NodeIndex node) {
  const std::uint32_t number = vertices_.try_emplace(node, static_cast<std::uint32_t>(vertices_.size())).first->second;
  out_.resize(vertices_.size());
  return number;
}

void MaxFlow::add(NodeIndex from, NodeIndex to, double capacity) {
  if (capacity > 0 && from != to && from != sink && to != source) {
    const std::uint32_t tail = vertex(from);
    const std::uint32_t head = vertex(to);
    out_[tail].push_back(static_cast<std::uint32_t>(edges_.size()));
    edges_.push_back({head, capacity});
    out_[head].push_back(static_cast<std::uint32_t>(edges_.size()));
    edges_.push_back({tail, 0});
  }
}

bool MaxFlow::find_levels() {
  allow_interruption();
  level_.assign(out_.size(), absent);
  tried_.assign(out_.size(), 0);
  level_[0] = 0;
  std::vector<std::uint32_t> queue{0};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const std::uint32_t index : out_[queue[next]]) {
      const Edge& edge = edges_[index];
      if (edge.room > 0 && level_[edge.to] == absent) {
        level_[edge.to] = level_[queue[next]] + 1;
        queue.push_back(edge.to);
      }
    }
  }
  return level_[1] != absent;
}

/// Fills one shortest path, and returns what it took; 0 if none is left.
double MaxFlow::augment() {
  std::vector<std::uint32_t> path;
  for (std::uint32_t at = 0; at != 1;) {
    if (tried_[at] == out_[at].size()) {
      if (path.empty()) {
        return 0;
      }
      at = edges_[path.back() ^ 1U].to;
      path.pop_back();
      ++tried_[at];
    } else if (const std::uint32_t index = out_[at][tried_[at]];
               edges_[index].room > 0 && level_[edges_[index].to] == level_[at] + 1) {
      path.push_back(index);
      at = edges_[index].to;
    } else {
      ++tried_[at];
    }
  }
  double amount = infinity;
  for (const std::uint32_t index : path) {
    amount = std::min(amount, edges_[index].room);
  }
  for (const std::uint32_t index : path) {
    edges_[index].room -= amount;
    edges_[index ^ 1U].room += amount;
  }
  return amount;
}

double MaxFlow::solve() {
  double total = 0;
  while (find_levels()) {
    double amount = 0;
    while ((amount = augment()) > 0) {
      total += amount;
    }
  }
  return total;
}

}  // namespace topoplan::advise::prediction
