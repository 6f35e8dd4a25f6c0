#pragma once

#include <vector>

#include "model/adjacency.hpp"

namespace topoplan::write::picture {

inline constexpr int accelerator_row = 5;

/// The row of each node, which grows downwards: the network's tiers, the CPUs at 0, the levels of PCIe switches, the
/// accelerators, and the tiers of their own fabric. A NIC is one row above what it is plugged into or, if it has a
/// cable, no lower than the CPUs. There are at most 16 rows. `shape` has all links, working or not.
std::vector<int> rows_of(const Topology& topology, const Adjacency& shape);

}  // namespace topoplan::write::picture
