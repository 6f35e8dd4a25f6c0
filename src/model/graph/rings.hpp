// The one search for rings that run side by side, all at one rate. At that rate each arc has a whole number of lanes,
// and a ring takes one each time that it passes.
//
// It grows a path over direct links and, when stuck, turns its tail round (Posa's rotation), with seeded restarts.
// Where that falls short on up to 64 ranks, it backtracks over orders and routes together. Both have a fixed amount of
// work.
#pragma once

#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline graph {

using Ring = std::vector<Rank>;
/// By arc.
using Lanes = std::vector<std::uint32_t>;

Lanes lanes_at(const std::vector<double>& capacities, double rate);

struct LaidRing {
  Ring order;
  Path arcs;  ///< From the first rank round to it again.
};

struct FoundRings {
  std::vector<LaidRing> rings;
  bool exhausted = false;  ///< Every possibility was tried, so no more fit.
};

/// What a hop may pass on its way from one rank to the next.
enum class Passing : std::uint8_t { nothing, forwarders, anything };

struct RingRequest {
  std::size_t wanted = 1;
  Passing passing = Passing::nothing;
  bool prove = false;  ///< Worth searching much longer, which mostly serves to show that no more fit.
};

/// The most rings through all ranks, up to the number wanted, that it can fit into the lanes.
FoundRings search_rings(const Network& network, const Lanes& lanes, const RingRequest& request);

/// At most `most` rings over direct links through all `members`, with the highest total rate found. Empty if there is
/// none.
std::vector<Ring> find_rings(const Network& network, const std::vector<Rank>& members, std::size_t most);

}  // namespace topoplan::inline model::inline graph
