// Tells which constants of the model apply to a topology's devices and NICs.
#pragma once

#include <cstdint>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::planner::runtime {

/// NVIDIA's are in order of age. Older GPUs count as Volta, and the PCIe cards after Ampere as Hopper.
enum class Generation : std::uint8_t { volta, ampere, hopper, blackwell, instinct, other };
/// InfiniBand and RoCE are both `rdma`. `first_efa` is the one that came with GPUs before Hopper.
enum class Transport : std::uint8_t { rdma, slingshot, efa, first_efa, tcp };

struct Devices {
  Generation generation = Generation::other;
  bool fitted = false;
  bool ll128 = false;       ///< All are of one compute capability, 7.0 or later.
  bool peer_access = true;  ///< Over PCIe. GeForce cards have none.
};

/// By the ranks' names or, without a known one, by their links. Of mixed ranks, the oldest counts.
Devices identify_devices(const Topology& topology, const std::vector<NodeIndex>& ranks);
/// By the name of most cabled NICs; an unknown one is taken for RDMA.
Transport identify_transport(const Topology& topology, Generation generation);

}  // namespace topoplan::planner::runtime
