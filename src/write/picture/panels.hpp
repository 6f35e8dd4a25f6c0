#pragma once

#include "write/picture/subject.hpp"

namespace topoplan::write::picture {

/// Adds a panel for each different network of direct links between accelerators, if they are too many to be arcs under
/// one row and small enough to draw in full. Returns whether it did.
bool add_fabric_panels(const Subject& subject, Sketch& sketch);

/// Puts in front a panel of the hosts and switches, folded no more than it takes to be readable.
void add_structure_panel(const Subject& subject, bool without_direct, Sketch& sketch);

}  // namespace topoplan::write::picture
