// A box made ready to be copied into a cluster.
#pragma once

#include <map>
#include <vector>

#include "topoplan/cluster.hpp"

namespace topoplan::inline model::box_pattern {

/// A link between a node of the box and the network.
struct Port {
  LinkProperties link;
  bool inbound = false;  ///< A directed link that runs from the network to the box.
};

/// What is copied: a box without the switches outside it, and the ports by which each node joins its rail.
struct Pattern {
  Topology box;
  std::map<NodeIndex, std::vector<Port>> rails;
};

/// Every port that works has a rate. NICs and rates that the box does not show are assumed, with a warning.
Pattern pattern_of(const Topology& box, const ReplicateOptions& options);

/// How many boxes in a row share each node: one, but for the switch of a rack-wide domain.
std::vector<std::size_t> boxes_sharing(const Topology& box);

}  // namespace topoplan::inline model::box_pattern
