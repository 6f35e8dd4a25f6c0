// A Network's arcs, told apart as NCCL's transports do, and the groups of ranks that they join.
#pragma once

#include <vector>

#include "model/graph/network.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::advise::prediction {

struct RankGroup {
  std::vector<NodeIndex> ranks;
  std::vector<NodeIndex> members;  ///< With the switches, CPUs and NICs.
};

/// In the order of their first ranks.
struct RankGroups {
  std::vector<RankGroup> groups;
  std::vector<std::uint32_t> group_of;  ///< For each node; `absent` for what is joined to no rank.
};

struct Layers {
  Layers(const Topology& whole, const std::vector<NodeIndex>& ranks);

  [[nodiscard]] NodeKind kind(NodeIndex node) const { return topology.nodes()[node].kind; }

  const Topology& topology;
  Network graph;
  // The capacity of each arc of the graph, in three parts.
  std::vector<double> scale_up;
  std::vector<double> host;  ///< PCIe, and the links of CPUs.
  std::vector<double> network;
  std::vector<bool> pcie;

  RankGroups islands;
  RankGroups nodes;
};

}  // namespace topoplan::advise::prediction
