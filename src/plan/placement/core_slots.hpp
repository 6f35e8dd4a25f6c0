// The cores of each rank, as Open MPI's rank file names them.
//
// It counts sockets and cores as hwloc does, whereas Node::cores has Linux's numbers of hardware threads. And version 5
// refuses two ranks on one core unless it is told otherwise.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>
#include "model/structure/hosts.hpp"

namespace topoplan::planner::placement {

struct CoreSlots {
  std::vector<std::string> slots;  ///< For each rank, such as "1:*", "1:0-11" or "48-59".
  bool overlap = false;            ///< Some ranks share cores.
};

/// `cpus` has each rank's CPU, if any. A rank whose cores cannot be told gets all of its host's.
CoreSlots divide_cores(const Topology& topology, const Hosts& hosts, std::span<const NodeIndex> devices,
                       std::span<const std::optional<NodeIndex>> cpus);

}  // namespace topoplan::planner::placement
