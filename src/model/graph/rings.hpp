// Rings that run side by side over direct links between ranks, all at one rate.
//
// This is a heuristic: it grows a path and, when stuck, turns its tail round (Posa's rotation), with seeded restarts
// within a fixed amount of work.
#pragma once

#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline graph {

using Ring = std::vector<Rank>;

/// At most `most` rings through all `members`, with the highest total rate found. Empty if there is none.
std::vector<Ring> find_rings(const Network& network, const std::vector<Rank>& members, std::size_t most);

}  // namespace topoplan::inline model::inline graph
