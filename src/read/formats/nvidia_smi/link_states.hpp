// Brings the NVLinks that the matrix shows into line with `nvlink -s` and `topo -p2p`.
#pragma once

#include "model/hardware.hpp"
#include "read/formats/nvidia_smi/matrix.hpp"

namespace topoplan::read::nvidia_smi {

/// Each of `wired` runs from a GPU to a later GPU or to a switch. Adds them to `box`, parted into what works and what
/// does not. An inactive link whose far end cannot be told leads back to its own GPU.
void add_with_states(const Matrix& matrix, const hardware::GpuModel& model, std::vector<Link> wired, Topology& box);

}  // namespace topoplan::read::nvidia_smi
