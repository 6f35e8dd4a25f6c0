// What NVML says of a GPU that its links cannot show.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "read/discover/nvml_library.hpp"

namespace topoplan::read::discovery {

struct GpuTrouble {
  std::string_view symptom;  ///< One of topology/symptoms.hpp.
  std::string cause;

  auto operator<=>(const GpuTrouble&) const = default;
};

/// Its state is "not supported" for a GPU that has no fabric to register with.
nvml::FabricInfo fabric_of(const NvmlLibrary& library, nvml::Device gpu);

/// Whether it is divided into MIG instances, which cannot use its NVLinks.
bool is_divided(const NvmlLibrary& library, nvml::Device gpu);

std::vector<GpuTrouble> troubles_of(const NvmlLibrary& library, nvml::Device gpu);

}  // namespace topoplan::read::discovery
