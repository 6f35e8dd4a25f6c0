// A route of few hops over the arcs that a caller can use.
//
// It is sought from both ends at once, so that in a cluster the two meet at a switch before either fans out again. From
// a large switch it first follows only the trunks, so that a route between two such switches is cheap too. Without
// such switches no route has fewer hops.
#pragma once

#include <map>
#include <utility>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline paths {

class ShortRoutes {
 public:
  /// With `relays`, routes may pass any rank.
  ShortRoutes(const Network& network, bool relays);

  /// The ends must differ. Returns false, and leaves `path` alone, if the arcs that are `usable` hold no route.
  /// Of equally short routes it takes the first or, given a `hash`, the one that this picks, as switches do.
  template <typename Usable>
  bool find(NodeIndex from, NodeIndex to, const Usable& usable, Path& path, std::uint64_t hash = 0) {
    hash_ = hash;
    if (const ArcIndex direct = network_.find(from, to); direct != absent && usable(direct)) {
      path.assign(1, direct);
      return true;
    }
    NodeIndex meeting = meet(from, to, usable, true);
    if (meeting == absent && skipped_ports_) {
      meeting = meet(from, to, usable, false);
    }
    if (meeting != absent) {
      trace(meeting, path);
    }
    return meeting != absent;
  }

  /// The arcs looked at so far.
  [[nodiscard]] std::uint64_t steps() const { return steps_; }

 private:
  struct Front {
    bool outward = true;
    std::vector<ArcIndex> reached_by{};
    std::map<NodeIndex, std::vector<ArcIndex>> trunks{};  ///< Of large switches: the arcs wider than most of theirs.
    std::vector<NodeIndex> nodes{};                       ///< From its own end on.
    std::size_t expanded = 0;
    std::size_t arcs_ahead = 0;

    [[nodiscard]] bool holds(NodeIndex node) const { return node == nodes.front() || reached_by[node] != absent; }
  };

  /// No single chip has more ports, but a generated rail has one for every host.
  static constexpr std::size_t large_switch_ports = 256;

  [[nodiscard]] std::span<const ArcIndex> arcs_of(const Front& front, NodeIndex node) const {
    return front.outward ? network_.out(node) : network_.in(node);
  }
  void restart(Front& front, NodeIndex start) const;
  /// Puts the nodes from `first` on in an order that the hash gives, and returns the first that `other` holds.
  NodeIndex meeting_by_hash(Front& front, std::size_t first, const Front& other) const;
  void trace(NodeIndex meeting, Path& path) const;

  /// These return the node at which the fronts meet, or `absent`.
  template <typename Usable>
  NodeIndex meet(NodeIndex from, NodeIndex to, const Usable& usable, bool by_trunks) {
    restart(out_, from);
    restart(back_, to);
    skipped_ports_ = false;
    NodeIndex meeting = absent;
    while (meeting == absent && out_.arcs_ahead > 0 && back_.arcs_ahead > 0) {
      meeting = out_.arcs_ahead <= back_.arcs_ahead ? advance(out_, back_, usable, by_trunks)
                                                    : advance(back_, out_, usable, by_trunks);
    }
    return meeting;
  }

  /// By one hop.
  template <typename Usable>
  NodeIndex advance(Front& front, const Front& other, const Usable& usable, bool by_trunks) {
    steps_ += std::exchange(front.arcs_ahead, 0);
    const std::size_t reached = front.nodes.size();
    for (const std::size_t end = front.nodes.size(); front.expanded < end; ++front.expanded) {
      const NodeIndex node = front.nodes[front.expanded];
      auto arcs = arcs_of(front, node);
      if (by_trunks && arcs.size() > large_switch_ports && std::ranges::any_of(front.trunks.at(node), usable)) {
        arcs = front.trunks.at(node);
        skipped_ports_ = true;
      }
      for (const ArcIndex arc : arcs) {
        const NodeIndex next = front.outward ? network_.arc(arc).to : network_.arc(arc).from;
        if (usable(arc) && !front.holds(next) && (relays_ || network_.forwards(next) || next == other.nodes.front())) {
          front.reached_by[next] = arc;
          front.nodes.push_back(next);
          front.arcs_ahead += arcs_of(front, next).size();
          if (hash_ == 0 && other.holds(next)) {
            return next;
          }
        }
      }
    }
    return hash_ == 0 ? absent : meeting_by_hash(front, reached, other);
  }

  const Network& network_;
  bool relays_;
  Front out_;
  Front back_;
  bool skipped_ports_ = false;  // In the last search.
  std::uint64_t hash_ = 0;
  std::uint64_t steps_ = 0;
};

}  // namespace topoplan::inline model::inline paths
