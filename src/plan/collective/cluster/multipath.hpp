// Spreads the traffic between leaf switches over all their shortest paths.
//
// Each link has a weight, and a path's share is in proportion to the product of its links' weights. So the loads follow
// without listing the paths. Leaves with the same cables are of one kind and are routed alike, which makes the work
// O(kinds x links between switches).
#pragma once

#include <functional>
#include <unordered_map>
#include <vector>

#include "model/structure/cluster_structure.hpp"

namespace topoplan::planner::collectives::cluster {

/// The switches of a cluster, with one leaf standing for each kind. Leaves go by their places in
/// ClusterStructure::leaves.
class SwitchGraph {
 public:
  struct Hop {
    std::uint32_t to;  ///< A vertex. The first vertices are the kinds of leaf.
    ArcIndex arc;
  };

  /// Rates within about the share `tolerance` count as the same.
  SwitchGraph(const Network& network, const ClusterStructure& structure, double tolerance);

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] std::uint32_t leaf_count() const { return static_cast<std::uint32_t>(leaves_.size()); }
  [[nodiscard]] NodeIndex leaf(std::uint32_t number) const { return leaves_[number]; }
  [[nodiscard]] std::uint32_t kind_count() const { return kind_count_; }
  [[nodiscard]] std::uint32_t kind_of(std::uint32_t leaf) const { return kinds_[leaf]; }
  [[nodiscard]] const std::vector<std::vector<Hop>>& hops() const { return hops_; }
  /// A leaf's arcs to other switches, in the order of its kind's hops.
  [[nodiscard]] const Path& uplinks(std::uint32_t leaf) const { return uplinks_[leaf]; }
  /// Of routing every kind once, in the units of Budget.
  [[nodiscard]] double work() const { return work_; }

 private:
  const Network& network_;
  std::vector<NodeIndex> leaves_;
  std::vector<Path> uplinks_;
  std::vector<std::uint32_t> kinds_;
  std::uint32_t kind_count_ = 0;
  std::vector<std::vector<Hop>> hops_;
  double work_ = 0;
};

/// How much each leaf sends to, and receives from, the leaves of each kind.
class LeafTraffic {
 public:
  explicit LeafTraffic(const SwitchGraph& graph)
      : graph_(graph), amounts_(std::size_t{graph.kind_count()} * graph.leaf_count()) {}

  /// The leaves differ, and switches join them.
  void add(std::uint32_t from, std::uint32_t to, double amount) {
    amounts_[place(from, graph_.kind_of(to))].sent += amount;
    amounts_[place(to, graph_.kind_of(from))].received += amount;
  }
  [[nodiscard]] double sent(std::uint32_t leaf, std::uint32_t kind) const { return amounts_[place(leaf, kind)].sent; }
  [[nodiscard]] double received(std::uint32_t leaf, std::uint32_t kind) const {
    return amounts_[place(leaf, kind)].received;
  }

 private:
  struct Amounts {
    double sent = 0;
    double received = 0;
  };

  [[nodiscard]] std::size_t place(std::uint32_t leaf, std::uint32_t kind) const {
    return std::size_t{kind} * graph_.leaf_count() + leaf;
  }

  const SwitchGraph& graph_;
  std::vector<Amounts> amounts_;
};

class Multipath {
 public:
  /// The shortest paths from every vertex to one kind of leaf.
  struct Paths {
    std::vector<std::uint32_t> distance;
    std::vector<double> weight;  ///< Summed over the paths.
    std::vector<std::uint32_t> nearest_first;
  };
  /// Kept by the caller, so that one Multipath can serve several threads.
  using Cache = std::unordered_map<std::uint32_t, Paths>;
  using Visit = std::function<void(std::span<const ArcIndex> path, double from, double to)>;

  explicit Multipath(const SwitchGraph& graph);

  /// Shifts the weights until no arc is busy for longer than `target`, or that stops helping, and returns what each arc
  /// then carries. With `there_and_back`, an arc counts as carrying its twin's load too.
  std::vector<double> balance(const LeafTraffic& traffic, double target, bool there_and_back);

  /// The paths between two leaves share the line from 0 to 1. Visits those that lie between `low` and `high`, each with
  /// its stretch of the line. A leaf reaches itself by one empty path.
  void for_each_path(std::uint32_t from, std::uint32_t to, double low, double high, Cache& cache,
                     const Visit& visit) const;

  [[nodiscard]] double path_count(std::uint32_t from, std::uint32_t to) const {
    return from == to ? 1 : path_counts_[std::size_t{graph_.kind_of(to)} * graph_.kind_count() + graph_.kind_of(from)];
  }
  /// One of the paths with the most hops.
  [[nodiscard]] const Path& longest_path() const { return longest_; }

 private:
  struct Walk;

  void find_paths(std::uint32_t kind, Paths& paths) const;
  /// The share that takes each of a vertex's hops. A kind reaches itself through a neighbour.
  void split(const Paths& paths, std::uint32_t vertex, std::vector<double>& shares) const;
  [[nodiscard]] std::vector<double> loads(const LeafTraffic& traffic) const;
  void add_loads_towards(std::uint32_t kind, const LeafTraffic& traffic, std::vector<double>& loads) const;
  void favour_idle_links(const std::vector<double>& times);
  void descend(Walk& walk, std::uint32_t vertex, double start, double end) const;

  const SwitchGraph& graph_;
  std::vector<double> weights_;  // By arc, and the same for its twin, so that a path has one share in both directions.
  std::vector<float> path_counts_;
  Path longest_;
};

}  // namespace topoplan::planner::collectives::cluster
