// The islands of a cluster as a tree of groups, such as pods, and how much each group can send for the others.
//
// To bring the data to its k subgroups, a group must send k - 1 copies of it. What its links can carry beyond that is
// spare, and goes towards the duties of the groups above it. A group that falls short gives up its weakest members,
// which the group above then serves directly. The time is the least at which all of this works out.
#pragma once

#include <vector>

#include "plan/collective/cluster/cluster.hpp"

namespace topoplan::planner::collectives::cluster {

enum class Grouping : std::uint8_t {
  none,        ///< Every island sends to every other.
  pods,        ///< Data enters each pod once.
  all_levels,  ///< And each group of pods.
};

/// Where the data is at the start.
enum class DataStart : std::uint8_t {
  shards,    ///< With the ranks, in equal parts.
  root,      ///< With one island.
  anywhere,  ///< It has just been summed, by the same transfers backwards.
};

struct GroupTree {
  struct Group {
    std::vector<std::uint32_t> subgroups{};
    double border = infinity;  ///< The capacity of the links out of it.
    double taken = 0;          ///< The copies of the data that a root behind the same links sends over them.
    double spare = 0;          ///< In copies of the data.
    std::uint32_t parent = absent;
    std::uint32_t place = 0;  ///< Among its parent's subgroups.
  };

  /// First the islands, each alone. Any other comes after its subgroups.
  std::vector<Group> groups;
  /// With DataStart::root, it has two subgroups: the root's island, and all the rest.
  std::uint32_t top = 0;
};

GroupTree group_islands(const Cluster& cluster, Grouping grouping, DataStart origin, std::uint32_t root_island);

}  // namespace topoplan::planner::collectives::cluster
