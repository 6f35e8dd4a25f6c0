#pragma once

#include <fmt/format.h>

#include "model/hardware.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read {

/// The model that --gpu names, if it is given. Throws Error if the input shows another maker's GPUs.
inline std::optional<hardware::GpuModel> given_gpu(const LoadOptions& options, std::optional<NodeKind> shown) {
  if (options.gpu.empty()) {
    return std::nullopt;
  }
  const hardware::GpuModel model = hardware::gpu_model(options.gpu);
  if (shown && model.kind != *shown) {
    throw Error(fmt::format("--gpu {} is a {} device, but the input shows {} devices", model.name,
                            to_string(model.kind), to_string(*shown)));
  }
  return model;
}

/// An x16 link of the generation that --pcie-gen gives or else, with a warning, of the likeliest.
inline LinkProperties given_pcie(const LoadOptions& options, int likeliest, Topology& box) {
  LinkProperties link = hardware::pcie(options.pcie_generation.value_or(likeliest));
  if (!options.pcie_generation) {
    link.bandwidth_origin = Origin::assumed;
    box.warn(
        fmt::format("the input does not give the PCIe generation; assumed Gen{}; set it with --pcie-gen", likeliest));
  }
  return link;
}

}  // namespace topoplan::read
