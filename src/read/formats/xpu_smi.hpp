// Reads the matrix of Intel's `xpu-smi topology -m`. Each tile is one device.
#pragma once

#include "topoplan/io.hpp"

namespace topoplan::read::xpu_smi {

bool recognises(std::string_view text);
Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::xpu_smi
