#pragma once

#include <span>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::advise::selection {

/// Each rank's, as 90 for 9.0: its model's or else the usual one for its NVLinks. 0 if neither tells.
std::vector<int> compute_capabilities(const Topology& topology, std::span<const NodeIndex> ranks);

}  // namespace topoplan::advise::selection
