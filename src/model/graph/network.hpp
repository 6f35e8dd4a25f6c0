// What a set of ranks can use of a topology, as a compact directed graph.
//
// Parallel links are merged. Inactive links, accelerators that neither are ranks nor forward, and dead ends are left
// out. Vertices keep the topology's node indices, except in a canonical network. Building takes O(m log d) for m links
// and degree d.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::inline model::inline graph {

using ArcIndex = std::uint32_t;
using Rank = std::uint32_t;
/// The arcs of a route, in order.
using Path = std::vector<ArcIndex>;

/// No node, arc or rank.
inline constexpr std::uint32_t absent = std::numeric_limits<std::uint32_t>::max();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Arc {
  NodeIndex from = 0;
  NodeIndex to = 0;
  double capacity = 0;  ///< Bytes per second.
  double latency = 0;   ///< Seconds; an unknown latency counts as none.
};

/// The message for a link whose bandwidth is needed but not known.
std::string unknown_bandwidth(const Topology& topology, const Link& link);

class Network {
 public:
  /// Throws Error if the ranks are not distinct devices, or if a link that they could use has no known bandwidth.
  /// Without `aggregation`, switches only forward.
  Network(const Topology& topology, std::vector<NodeIndex> ranks, bool aggregation = true);

  /// With the dead ends that lead to a CPU, for traffic that is staged in its memory.
  static Network with_cpus(const Topology& topology, std::vector<NodeIndex> ranks);

  /// With the nodes, and the ranks too, numbered in the order of their ids. Whatever is worked out on it cannot depend
  /// on the order in which a file lists them.
  static Network canonical(const Topology& topology, const std::vector<NodeIndex>& ranks, bool aggregation);

  /// Some of the nodes, ranks first, numbered by their places in that list. So are the ends of `arcs`.
  [[nodiscard]] Network part(std::span<const NodeIndex> nodes, std::vector<Arc> arcs) const;

  [[nodiscard]] Network without_aggregation() const;
  /// The same nodes under the same numbers, with only the arcs that are `kept`. Those get new indices.
  [[nodiscard]] Network only(const std::vector<bool>& kept) const;

  /// Searches for paths on it go only through nodes that forward.
  [[nodiscard]] Network without_relays() const {
    Network network = *this;
    network.relays_ = false;
    return network;
  }

  /// The same arcs under the same indices, each turned round.
  [[nodiscard]] Network reversed() const;

  [[nodiscard]] std::size_t node_count() const { return rank_of_.size(); }
  [[nodiscard]] const std::vector<Arc>& arcs() const { return arcs_; }
  [[nodiscard]] const Arc& arc(ArcIndex index) const { return arcs_[index]; }
  [[nodiscard]] std::span<const ArcIndex> out(NodeIndex node) const { return out_.of(node); }
  [[nodiscard]] std::span<const ArcIndex> in(NodeIndex node) const { return in_.of(node); }
  /// `absent` if there is none.
  [[nodiscard]] ArcIndex find(NodeIndex from, NodeIndex to) const;

  /// A node's index in the topology, and the other way round.
  [[nodiscard]] NodeIndex original(NodeIndex node) const { return originals_.empty() ? node : originals_[node]; }
  [[nodiscard]] NodeIndex node_for(NodeIndex index) const { return numbers_.empty() ? index : numbers_[index]; }

  [[nodiscard]] const std::vector<NodeIndex>& ranks() const { return ranks_; }
  [[nodiscard]] Rank rank_count() const { return static_cast<Rank>(ranks_.size()); }
  [[nodiscard]] Rank rank_of(NodeIndex node) const { return rank_of_[node]; }
  [[nodiscard]] bool is_rank(NodeIndex node) const { return rank_of_[node] != absent; }
  [[nodiscard]] bool forwards(NodeIndex node) const { return forwards_[node]; }
  [[nodiscard]] bool relays() const { return relays_; }
  /// Whether a path may go through it, by forwarding or by a relay.
  [[nodiscard]] bool passes_on(NodeIndex node) const { return relays_ || forwards_[node]; }
  [[nodiscard]] bool aggregates(NodeIndex node) const { return aggregates_[node]; }
  [[nodiscard]] bool has_aggregators() const { return has_aggregators_; }

  /// Whether every arc has a twin: one the other way with the same capacity.
  [[nodiscard]] bool symmetric() const { return symmetric_; }
  [[nodiscard]] ArcIndex twin(ArcIndex index) const { return twins_[index]; }
  /// What it can carry both ways: nothing if it has no arc back.
  [[nodiscard]] double two_way_capacity(ArcIndex index) const {
    return twins_[index] == absent ? 0 : std::min(arcs_[index].capacity, arcs_[twins_[index]].capacity);
  }

  /// Hops from the nearest of `sources`, or `absent`.
  [[nodiscard]] std::vector<std::uint32_t> hops_from(std::span<const NodeIndex> sources) const;
  /// Hops from the nearest rank.
  [[nodiscard]] const std::vector<std::uint32_t>& levels() const { return levels_; }

 private:
  struct Adjacency {
    std::vector<std::uint32_t> first;
    std::vector<ArcIndex> arcs;

    Adjacency() = default;
    Adjacency(std::size_t nodes, const std::vector<Arc>& all, NodeIndex Arc::*end);
    [[nodiscard]] std::span<const ArcIndex> of(NodeIndex node) const {
      return std::span(arcs).subspan(first[node], first[node + 1] - first[node]);
    }
  };

  Network() = default;

  void set_ranks(const Topology& topology, std::vector<NodeIndex> ranks);
  void take_links(const Topology& topology, bool aggregation, bool cpus = false);
  void set_arcs(std::vector<Arc> arcs);
  void drop_dead_ends(const std::vector<bool>& kept);
  void find_twins();

  std::vector<NodeIndex> originals_;  // Both are empty if the numbers are the topology's.
  std::vector<NodeIndex> numbers_;
  std::vector<NodeIndex> ranks_;
  std::vector<Rank> rank_of_;
  std::vector<bool> forwards_;
  std::vector<bool> aggregates_;
  std::vector<Arc> arcs_;
  std::vector<ArcIndex> twins_;
  std::vector<std::uint32_t> levels_;
  Adjacency out_;
  Adjacency in_;
  bool relays_ = true;
  bool symmetric_ = true;
  bool has_aggregators_ = false;
};

/// Throws Error, naming a pair, unless every rank can be reached from `source` (or, on a `reversed` network, reach it).
void require_reachable(const Topology& topology, const Network& network, Rank source, bool reversed);

}  // namespace topoplan::inline model::inline graph
