// Cheap trees and paths under a price for each arc. O(m log n) each.
#pragma once

#include <span>
#include <utility>
#include <vector>

#include "model/graph/network.hpp"
#include "model/graph/tree.hpp"

namespace topoplan::inline model::inline graph {

class CheapTrees {
 public:
  struct Tolls {
    double per_hop = 0;              ///< Added to every arc.
    double per_level = 0;            ///< Added to an edge for each edge above it, which makes trees shallow.
    std::uint32_t tallest = absent;  ///< Ranks this deep get no children. If that strands one, the tree is empty.
    /// Takes next the rank whose edge is least above its own cheapest entry. That often helps where prices differ by
    /// direction, and costs a further search.
    bool by_regret = false;
    /// Of ranks that are as cheap to reach, takes first those that are cheap to leave. Where `tallest` lets only the
    /// first few relay, that makes them the right ones.
    bool relays_first = false;
  };

  /// With `aggregate`, trees may branch at aggregating switches.
  CheapTrees(const Network& network, bool aggregate);

  /// A tree from `root` to all ranks, grown by Prim's rule, in which a switch charges for every copy that it passes.
  /// It is the cheapest there is if the prices are the same both ways and there are no tolls or aggregating switches.
  /// With `targets`, it reaches those ranks, and others only as relays.
  Tree spanning(NodeIndex root, std::span<const double> prices, Tolls tolls, std::span<const NodeIndex> targets = {});

  /// Finds the cheapest paths from `source`, for the calls below.
  void explore(NodeIndex source, std::span<const double> prices, double toll_per_hop);
  /// The same for `targets` alone. It takes time only for the nodes that are nearer than the farthest of them.
  void explore_until(NodeIndex source, std::span<const NodeIndex> targets, std::span<const double> prices,
                     double toll_per_hop);
  /// The same for one target, from both ends at once, which on a large network looks at a small part of it.
  /// `backward` is a search on the reversed network.
  void explore_between(NodeIndex source, NodeIndex target, CheapTrees& backward, std::span<const double> prices,
                       double toll_per_hop);
  [[nodiscard]] double cost_to(NodeIndex node) const { return cost_[node]; }
  /// Appends the arcs that lead to it.
  void append_path(NodeIndex node, Path& path) const;
  /// An edge ends wherever a rank has to relay.
  [[nodiscard]] Tree path_to(NodeIndex node) const;
  /// The paths to all ranks, as one tree.
  Tree paths_to_all();

  /// So far, in looks at an arc.
  [[nodiscard]] std::uint64_t work() const { return work_; }

 private:
  void reset();
  /// Returns how many differ.
  std::size_t want(std::span<const NodeIndex> targets);
  void find_handicaps(std::span<const double> prices);
  void favour_relays(std::span<const double> prices);
  void offer(NodeIndex node, double cost, ArcIndex via);
  NodeIndex take_cheapest();
  void expand(NodeIndex node, std::span<const double> prices, double toll_per_hop);
  /// Joins `rank` to the nearest holder on its path, and returns the new holders.
  std::span<const NodeIndex> attach(NodeIndex rank, Tree& tree, std::uint32_t tallest = absent);

  const Network& network_;
  bool aggregate_;
  std::vector<double> cost_;
  std::vector<double> handicap_;  // Added to a node's cost in the heap.
  std::vector<ArcIndex> via_;
  std::vector<std::uint32_t> depth_;  // `absent` unless the node holds the data.
  std::vector<std::pair<double, NodeIndex>> heap_;
  std::vector<bool> wanted_;
  std::vector<NodeIndex> touched_;  // The nodes that reset() must clear.
  Path path_;
  std::vector<NodeIndex> attached_;
  std::uint64_t work_ = 0;
};

}  // namespace topoplan::inline model::inline graph
