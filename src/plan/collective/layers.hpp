// Which of a runtime's transports each arc and route of a network belongs to.
#pragma once

#include <span>

#include "model/structure/structure.hpp"

namespace topoplan::planner::collectives {

/// Nodes go by the network's numbers.
class Layers {
 public:
  Layers(const Topology& topology, const Network& network);

  [[nodiscard]] Layer of(const Arc& arc) const {
    if (!together(islands_, arc.from, arc.to)) {
      return Layer::network;
    }
    return together(domains_, arc.from, arc.to) ? Layer::scale_up : Layer::host;
  }
  [[nodiscard]] bool leaves_island(const Arc& arc) const {
    return islands_.group[arc.from] != absent && islands_.group[arc.from] != islands_.group[arc.to];
  }
  [[nodiscard]] bool crosses_network(NodeIndex from, NodeIndex to) const { return !together(islands_, from, to); }
  [[nodiscard]] bool share_domain(NodeIndex from, NodeIndex to) const { return together(domains_, from, to); }
  /// By arc.
  [[nodiscard]] std::vector<bool> scale_up_arcs(const Network& network) const;

  [[nodiscard]] std::uint32_t domain_count() const { return domains_.group_count; }
  [[nodiscard]] std::uint32_t island_count() const { return islands_.group_count; }

 private:
  static bool together(const Tier& tier, NodeIndex a, NodeIndex b) {
    return tier.group[a] != absent && tier.group[a] == tier.group[b];
  }

  Tier domains_;
  Tier islands_;
};

/// Whether each can reach every other.
bool joins_all_ranks(const Network& network);

/// By the topology's node indices.
std::vector<NodeIndex> original_ranks(const Network& network);

}  // namespace topoplan::planner::collectives
