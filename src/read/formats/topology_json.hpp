// The topology file (docs/reference/topology-file.md).
#pragma once

#include <iosfwd>
#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::read {

Topology read_topology_json(std::string_view text);

/// One node or link a line, leaving out what has its default value.
void write_topology_json(const Topology& topology, std::ostream& out);

}  // namespace topoplan::read
