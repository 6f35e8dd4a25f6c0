// A time that no routing can beat, and the arcs that prove it.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::planner::congestion {

/// Why the arcs cannot be relieved.
enum class Proof : std::uint8_t {
  cut,                 ///< The data must cross them.
  inflow,              ///< They lead into groups of ranks.
  outflow,             ///< They lead out of such groups.
  aggregated_outflow,  ///< Likewise, and switches reduce on the way.
  prices,              ///< By the dual of the routing's linear program.
};

struct Bound {
  double seconds_per_byte = 0;
  std::vector<ArcIndex> arcs{};
  Proof proof = Proof::cut;
  std::vector<std::uint32_t> group{};  ///< By node: which of those groups it is in, or `absent`.

  /// Takes the other's place only if it is clearly higher, so that the simplest proof is the one shown.
  void raise(Bound other) {
    if (other.seconds_per_byte > seconds_per_byte * (1 + 1e-9)) {
      *this = std::move(other);
    }
  }
};

}  // namespace topoplan::planner::congestion
