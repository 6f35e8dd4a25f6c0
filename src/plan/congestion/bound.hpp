// A time that no routing can beat, and the arcs that prove it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::planner::congestion {

struct Bound {
  double seconds_per_byte = 0;
  std::vector<ArcIndex> arcs{};
  std::string reason{};

  /// Takes the other's place only if it is clearly higher, so that the simplest proof is the one shown.
  void raise(Bound other) {
    if (other.seconds_per_byte > seconds_per_byte * (1 + 1e-9)) {
      *this = std::move(other);
    }
  }
};

}  // namespace topoplan::planner::congestion
