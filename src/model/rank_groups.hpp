#pragma once

#include <span>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// The devices of each group, from its places in the ranks, as parse_groups gives them.
inline std::vector<std::vector<NodeIndex>> devices_of_groups(const std::vector<std::vector<std::size_t>>& groups,
                                                             std::span<const NodeIndex> ranks) {
  std::vector<std::vector<NodeIndex>> devices;
  for (const std::vector<std::size_t>& places : groups) {
    devices.emplace_back();
    for (const std::size_t place : places) {
      devices.back().push_back(ranks[place]);
    }
  }
  return devices;
}

}  // namespace topoplan::inline model
