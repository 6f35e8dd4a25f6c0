// Reads the topology XML of NCCL and RCCL: a dump, or the PCI skeleton that a cloud supplies.
#pragma once

#include "topoplan/io.hpp"

namespace topoplan::read::nccl {

/// Also true of a graph file, which read() refuses.
bool recognises(std::string_view text);
Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::nccl
