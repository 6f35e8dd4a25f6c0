// The make of a <cpu>. NCCL completes that only above the rank's own GPU and the NICs on PCI, yet hangs any other
// interface under the file's first <cpu> and then stops if it has no make. So each gets one, known or not.
#pragma once

#include <string>

#include "write/configure/nccl_host.hpp"

namespace topoplan::write::configure {

/// The attributes arch and, for x86, vendor, familyid and modelid. Warns of those that are assumed.
std::string make_attributes(NcclHost& host, NodeIndex cpu);

}  // namespace topoplan::write::configure
