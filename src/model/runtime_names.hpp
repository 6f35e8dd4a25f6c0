// What CUDA, ROCm, Slurm and the verbs library call the parts of a topology. Every file written for them asks here.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

/// The device's number in CUDA_VISIBLE_DEVICES (with CUDA_DEVICE_ORDER=PCI_BUS_ID) or ROCR_VISIBLE_DEVICES. A new mask
/// replaces the one under which the topology was read, so this counts the devices that were hidden too.
inline std::optional<int> visibility_number(const Node& device) {
  return device.unmasked_ordinal ? device.unmasked_ordinal : device.ordinal;
}

/// Slurm's name for each host: the recorded one, or else the host's own without its domain, as slurmd takes it.
/// Addresses, and names that only their domains tell apart, stay whole. Both sides point into the topology.
std::unordered_map<std::string_view, std::string_view> slurm_names(const Topology& topology);

struct RdmaPort {
  std::string name;                 ///< As NCCL_IB_HCA takes it: "mlx5_0", or "mlx4_0:2" for one port of a device.
  std::optional<Bandwidth> rate{};  ///< Unless it is only assumed.
  bool works = true;                ///< False if its cable or its card's slot is not active, or it alone has no cable.
};

/// The ports of each NIC that has a verbs name, be it in `rdma_ports`, in its name or in its id.
std::map<NodeIndex, std::vector<RdmaPort>> rdma_ports(const Topology& topology);

/// Whether an RDMA driver or udev names devices so, as against interfaces such as ib0 and eth0.
bool is_verbs_name(std::string_view name);

}  // namespace topoplan::inline model
