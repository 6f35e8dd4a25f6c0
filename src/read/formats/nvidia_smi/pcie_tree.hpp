// The CPUs and PCIe switches that the cells imply.
//
// Devices that are PIX apart share a switch, and those PXB apart a switch above it. PHB and NODE meet in one CPU, and
// SYS crosses to another. Where an NV cell hides a pair's relation, their cells to third devices and their affinities
// stand in for it.
#pragma once

#include "read/formats/nvidia_smi/matrix.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::read::nvidia_smi {

struct HostLinks {
  LinkProperties pcie;
  LinkProperties between_cpus;
  std::optional<LinkProperties> gpu_to_cpu;  ///< Where that is not PCIe.
};

/// `box` has a node for each device, in the matrix's order.
void add_pcie_tree(const Matrix& matrix, const HostLinks& links, Topology& box);

}  // namespace topoplan::read::nvidia_smi
