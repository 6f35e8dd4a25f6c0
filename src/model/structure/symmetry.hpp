#pragma once

#include "model/graph/network.hpp"
#include "model/structure/torus_shape.hpp"

namespace topoplan::inline model::inline structure {

/// The layout, if the direct links between the ranks form a torus whose links are alike along each axis, in any order
/// of nodes. Then every rank sees the same network, and one can stand for all. O(m log d).
std::optional<TorusLayout> find_uniform_torus(const Topology& topology, const Network& network);

}  // namespace topoplan::inline model::inline structure
