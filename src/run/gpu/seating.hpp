// Which of this machine's GPUs stands for each device of a topology.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::run::gpu {

/// Its place in a list of them is the runtime's number for it.
struct LocalGpu {
  std::string name{};
  std::string bus_id{};  ///< As in Node.
};

struct GpuSeating {
  std::vector<int> gpus;  ///< For each rank.
  std::string method;     ///< For people, such as "by PCI address".
  bool shared = false;    ///< Some GPU has several ranks.
};

/// Goes by PCI address if that finds every rank a GPU of its own, or else by ordinal, or else in order. Neighbouring
/// ranks share a GPU if there are too few.
GpuSeating seat_on_gpus(const Topology& topology, std::span<const NodeIndex> ranks, std::span<const LocalGpu> gpus);

}  // namespace topoplan::run::gpu
