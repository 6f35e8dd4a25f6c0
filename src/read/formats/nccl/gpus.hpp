// Which devices of a file are GPUs, and of what model.
#pragma once

#include "model/hardware.hpp"
#include "read/formats/nccl/system.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read::nccl {

struct FoundGpu {
  const Device* device = nullptr;
  std::size_t host = 0;
  int ordinal = 0;
  NodeKind kind = NodeKind::cuda;
  std::string_view product{};  ///< As --gpu or the PCI id names it; empty if neither does.
  /// Without a product, the commonest model of its architecture, if that is given.
  std::optional<hardware::GpuModel> model{};
};

/// By host and then by ordinal.
std::vector<FoundGpu> find_gpus(const System& system, const LoadOptions& options, Topology& box);

}  // namespace topoplan::read::nccl
