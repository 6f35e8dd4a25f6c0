// The cut that limits how fast data can spread to every rank.
//
// Whatever starts inside a set of nodes must leave it if a rank is outside, so spreading takes at least
// max over sets of (data inside) / (capacity out). This finds that maximum exactly, by Newton's method on the ratio,
// with one flow for each rank. A rank that passes cannot lie beyond any tighter cut, so it becomes a source for the
// flows that follow. That keeps them local, and the whole search near-linear on clusters and tori.
#pragma once

#include <span>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline graph {

struct Cut {
  double seconds_per_byte = 0;
  std::vector<ArcIndex> arcs;
};

/// The `holders` start with equal shares of the data, and each can reach every rank.
Cut tightest_cut(const Network& network, std::span<const NodeIndex> holders);

}  // namespace topoplan::inline model::inline graph
