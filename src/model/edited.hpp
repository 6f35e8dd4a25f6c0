#pragma once

#include <utility>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// A copy in which the calls have changed each node and each link. It has the same indices, and no warnings.
template <typename EditNode, typename EditLink>
Topology edited(const Topology& topology, EditNode edit_node, EditLink edit_link) {
  Topology copy;
  copy.reserve(topology.nodes().size(), topology.links().size());
  for (Node node : topology.nodes()) {
    edit_node(node);
    copy.add_node(std::move(node));
  }
  for (Link link : topology.links()) {
    edit_link(link);
    copy.add_link(link);
  }
  return copy;
}

template <typename EditLink>
Topology with_links(const Topology& topology, EditLink edit_link) {
  return edited(
      topology, [](Node& /*node*/) {}, edit_link);
}

}  // namespace topoplan::inline model
