// One way to divide a topology's nodes into groups.
#pragma once

#include <span>
#include <vector>

#include <functional>
#include "base/disjoint_sets.hpp"
#include "model/graph/network.hpp"

namespace topoplan::inline model::inline structure {

using Nodes = std::vector<NodeIndex>;

/// The nodes with the same key, in the order of their first members.
std::vector<Nodes> grouped_by(std::span<const NodeIndex> nodes, const std::function<std::uint32_t(NodeIndex)>& key_of);

struct Tier {
  /// For each node. Groups are numbered by their first rank; what is joined to no rank is `absent`.
  std::vector<std::uint32_t> group;
  std::uint32_t group_count = 0;

  /// The nodes of each group, in order.
  [[nodiscard]] std::vector<Nodes> members() const;
  [[nodiscard]] std::vector<Nodes> split(std::span<const NodeIndex> nodes) const {
    return grouped_by(nodes, [&](NodeIndex node) { return group[node]; });
  }
};

/// The groups that `sets` has joined so far, among so many nodes.
Tier tier_of(DisjointSets& sets, std::size_t node_count, std::span<const NodeIndex> ranks);

/// The groups that the chosen links join, for a picture or a shape. What a job can use is in structure.hpp.
Tier tier_of(const Topology& topology, const std::function<bool(const Link&)>& chosen,
             std::span<const NodeIndex> ranks);

}  // namespace topoplan::inline model::inline structure
