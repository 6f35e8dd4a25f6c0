#pragma once

#include "topoplan/io.hpp"

namespace topoplan::read::discovery {

/// This machine: CPUs, PCIe and NICs from libhwloc, and the accelerators that their drivers offer to this process. A
/// port whose rate the kernel reports leads to the switch "network", which belongs to no host. Throws Error.
Topology discover_local(const LoadOptions& options = {});

}  // namespace topoplan::read::discovery
