// A machine's NICs: their ports, and which of them collectives use.
#pragma once

#include "read/formats/hwloc/document.hpp"
#include "read/formats/hwloc/machine.hpp"

namespace topoplan::read::hwloc {

/// Of a PCIDev of a network class, in XML of this version.
Nic read_nic(pugi::xml_node device, const Slot& slot, PciType type, int version);

/// The network links of each NIC, one for each port, or none where nothing is known of them. As NCCL does, this
/// prefers RDMA to sockets; it prefers EFA to other RDMA, and a physical function to its virtual ones.
std::vector<std::vector<LinkProperties>> network_links(const Machine& machine, Topology& box);

}  // namespace topoplan::read::hwloc
