#pragma once

#include <optional>
#include <string>

#include "read/formats/fabric/cabling.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read::fabric {

/// The cluster, with a copy of `box` for each host or, if that is null, one CPU. `hosts` is a list of those to keep.
Topology assemble(const Cabling& cabling, const Topology* box, const std::optional<std::string>& hosts,
                  const LoadOptions& options);

}  // namespace topoplan::read::fabric
