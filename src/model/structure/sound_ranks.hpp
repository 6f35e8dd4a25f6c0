// Which ranks to leave out of a job that does not need them all: those behind dead, missing or slow links.
#pragma once

#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline structure {

/// For each rank, the bytes per second that can leave its host through NICs.
std::vector<double> host_outlets(const Topology& topology, const Network& network);

/// Sorted sets of at least `count` ranks, without those whose host, whose own links or whose group in some tier can
/// send less than the others'. The strictest comes first. None is repeated or has every rank, so an even network has
/// none. The network must not be a canonical one. O(m) for each tier.
std::vector<std::vector<Rank>> sound_subsets(const Topology& topology, const Network& network, std::size_t count);

/// The largest set of ranks that all reach each other, sorted.
std::vector<Rank> largest_connected(const Network& network);

}  // namespace topoplan::inline model::inline structure
