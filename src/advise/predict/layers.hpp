// A Network's arcs, told apart as NCCL's transports do, and the groups of ranks that they join.
#pragma once

#include <vector>
#include "model/structure/structure.hpp"

namespace topoplan::advise::prediction {

struct RankGroup {
  std::vector<NodeIndex> ranks;
  std::vector<NodeIndex> members;  ///< With the switches, CPUs and NICs.
};

/// In the order of their first ranks.
struct RankGroups {
  std::vector<RankGroup> groups;
  Tier tier;
};

struct Layers {
  Layers(const Topology& whole, const std::vector<NodeIndex>& ranks);

  [[nodiscard]] NodeKind kind(NodeIndex node) const { return topology.nodes()[node].kind; }

  const Topology& topology;
  Network graph;
  Structure structure;
  // The capacity of each arc of the graph, in three parts.
  std::vector<double> scale_up;
  std::vector<double> host;  ///< PCIe, and the links of CPUs.
  std::vector<double> network;
  std::vector<bool> pcie;

  RankGroups domains;
  RankGroups nodes;  ///< NCCL's word for the islands.
};

}  // namespace topoplan::advise::prediction
