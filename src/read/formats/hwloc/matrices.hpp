// The NVLinkBandwidth, XGMIBandwidth and XGMIHops matrices of hwloc 2.5 and later.
#pragma once

#include <map>

#include "read/formats/hwloc/document.hpp"
#include "read/formats/hwloc/machine.hpp"

namespace topoplan::read::hwloc {

/// What the objects that a matrix can name stand for, by their gp_index. A hub's number tells NVSwitches apart.
using Ends = std::map<std::string_view, std::pair<Wire::To, std::size_t>>;

/// Adds their wires. An xGMI wire whose rate is hwloc's placeholder is marked as assumed.
void read_matrices(const Document& document, const Ends& ends, Machine& machine);

}  // namespace topoplan::read::hwloc
