// What the NV cells stand for.
//
// NV12 is twelve links that are private to the pair or, behind an NVSwitch, twelve that all peers share. A row whose
// cells add up to more links than the GPU has must be the second.
#pragma once

#include "model/hardware.hpp"
#include "read/formats/nvidia_smi/matrix.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read::nvidia_smi {

struct GpuChoice {
  std::optional<hardware::GpuModel> model;  ///< Nothing if neither the user nor the text gives a hint.
  bool guessed = false;
  bool on_grace = false;  ///< Each GPU reaches its CPU by NVLink-C2C rather than PCIe.
};

/// The model that the user gives, or else that the text names, or else the commonest with this wiring.
/// Warns in `box` of all but the first.
GpuChoice choose_gpu(const Matrix& matrix, const LoadOptions& options, Topology& box);

/// `box` has a node for each device, in the matrix's order. Throws Error if the cells rule out the model or the wiring.
void add_nvlinks(const Matrix& matrix, const GpuChoice& gpu, const LoadOptions& options, Topology& box);

}  // namespace topoplan::read::nvidia_smi
