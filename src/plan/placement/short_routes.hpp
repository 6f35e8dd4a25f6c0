// The route of fewest hops over arcs that are wide enough, with any node as a relay.
//
// It is sought from both ends at once, so that in a cluster the two meet at a switch before either fans out again.
#pragma once

#include "model/graph/network.hpp"

namespace topoplan::planner::placement {

class ShortRoutes {
 public:
  explicit ShortRoutes(const Network& network);

  /// The ends must differ, and such a route must exist. Returns the number of arcs looked at.
  std::uint64_t find(NodeIndex source, NodeIndex target, double least_width, Path& path);

 private:
  struct Front {
    bool forwards = true;
    NodeIndex start = 0;
    std::vector<ArcIndex> reached_by{};
    std::vector<NodeIndex> nodes{};
    std::size_t expanded = 0;
    std::size_t arcs_ahead = 0;

    [[nodiscard]] bool holds(NodeIndex node) const { return node == start || reached_by[node] != absent; }
  };

  [[nodiscard]] std::span<const ArcIndex> arcs_of(const Front& front, NodeIndex node) const {
    return front.forwards ? network_.out(node) : network_.in(node);
  }
  void restart(Front& front, NodeIndex start) const;
  /// By one hop. Returns where it meets the other front, or `absent`.
  NodeIndex advance(Front& front, const Front& other, double least_width) const;

  const Network& network_;
  Front out_;
  Front back_;
};

}  // namespace topoplan::planner::placement
