// What NVML says of a GPU that its links cannot show.
#pragma once

#include <string>
#include <vector>

#include "model/symptoms.hpp"
#include "read/discover/nvml_library.hpp"

namespace topoplan::read::discovery {

struct GpuTrouble {
  Symptom symptom;
  std::string cause;

  auto operator<=>(const GpuTrouble&) const = default;
};

/// Its state is "not supported" for a GPU that has no fabric to register with.
nvml::FabricInfo fabric_of(const NvmlLibrary& library, nvml::Device gpu);

/// Whether it is divided into MIG instances, which cannot use its NVLinks.
bool is_divided(const NvmlLibrary& library, nvml::Device gpu);

std::vector<GpuTrouble> troubles_of(const NvmlLibrary& library, nvml::Device gpu);

}  // namespace topoplan::read::discovery
