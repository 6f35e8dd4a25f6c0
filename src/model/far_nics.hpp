// Tells the NICs that serve a host's GPUs from those that serve its storage.
#pragma once

#include <set>
#include <span>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// The NICs that only a CPU joins to these GPUs, on the hosts where each of the GPUs has a NIC of its own under its
/// PCIe switches, and those are together no slower than any far one. While GPUs have to share NICs, a far one still
/// adds bandwidth.
std::set<NodeIndex> far_nics(const Topology& topology, std::span<const NodeIndex> gpus);

/// Makes the network links of the NICs that are far from every accelerator `unsupported`, so that they carry no
/// collectives, and says so in a warning.
Topology with_far_nics_idle(Topology box);

/// The network link of a NIC that is there for something other than collectives.
inline constexpr LinkProperties idle_port{.kind = LinkKind::network, .status = LinkStatus::unsupported};

}  // namespace topoplan::inline model
