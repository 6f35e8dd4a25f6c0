// A path between every two ranks of an island, chosen so that together they load its links evenly.
#pragma once

#include <vector>

#include "model/graph/tree.hpp"
#include "plan/collective/link_loads.hpp"

namespace topoplan::planner::collectives::cluster {

class IslandPaths {
 public:
  explicit IslandPaths(const Network& network);

  /// It has an edge for each step, and none from a rank to itself.
  [[nodiscard]] const Tree& between(Rank from, Rank to) const { return paths_[std::size_t{from} * ranks_ + to]; }
  [[nodiscard]] std::uint32_t most_edges() const { return most_edges_; }
  /// Accounts for the slowest step of a message of `share`.
  void include_trips(const Network& network, double share, Stage& stage) const;

 private:
  Rank ranks_;
  std::vector<Tree> paths_;
  std::uint32_t most_edges_ = 0;
};

}  // namespace topoplan::planner::collectives::cluster
