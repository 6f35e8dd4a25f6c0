#pragma once

#include <optional>
#include <span>
#include <vector>

#include "model/adjacency.hpp"

namespace topoplan::inline model::inline structure {

struct TorusLayout {
  std::vector<std::size_t> sides;
  std::vector<NodeIndex> nodes;  ///< By position, the first axis varying fastest.
};

/// Lays out a simple graph on these nodes if it is a product of rings, in any order of nodes. A ring may have two.
/// Takes O(m log d) for m edges and degree d.
std::optional<TorusLayout> find_torus(const Adjacency& graph, std::span<const NodeIndex> nodes);

}  // namespace topoplan::inline model::inline structure
