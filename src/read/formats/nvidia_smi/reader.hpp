// The output of `nvidia-smi topo -m`, with any of `nvlink -s` and `topo -p2p` (docs/reference/inputs.md).
//
//   text -> scan -> assemble -> status -> Matrix -> nvlinks, pcie_tree -> Topology
#pragma once

#include <string_view>

#include "topoplan/io.hpp"

namespace topoplan::read::nvidia_smi {

/// Also true of a damaged matrix, so that `read` can say what is wrong with it.
bool recognises(std::string_view text);

Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::nvidia_smi
