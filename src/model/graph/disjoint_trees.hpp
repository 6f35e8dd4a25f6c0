// Spanning trees from one root that share no lane of the direct links between ranks.
//
// By Edmonds' theorem there are as many as the narrowest cut has lanes. All grow at once and breadth first, which keeps
// them shallow, and one may take a lane only if a flow shows that the others can still get to its far end.
#pragma once

#include <vector>

#include "model/graph/network.hpp"
#include "model/graph/tree.hpp"

namespace topoplan::inline model::inline graph {

/// An arc has as many lanes as `rate` fits into its capacity. Empty if there are not `count` such trees.
std::vector<Tree> disjoint_trees(const Network& network, Rank root, std::size_t count, double rate);

}  // namespace topoplan::inline model::inline graph
