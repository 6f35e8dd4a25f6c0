// What the place command prints.
#pragma once

#include "topoplan/launch.hpp"
#include "topoplan/place.hpp"

namespace topoplan::cli {

void print_placement(const Topology& topology, const Placement& placement, const Launch& launch,
                     PlaceObjective objective);

}  // namespace topoplan::cli
