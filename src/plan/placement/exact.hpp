// The best placement on a few devices, by branch and bound.
#pragma once

#include "plan/placement/machine.hpp"

namespace topoplan::planner::placement {

inline constexpr Rank most_exact_devices = 10;

/// Returns `known` unless another seating of its tasks beats it.
Seating best_seating(Machine& machine, std::span<const Flow> flows, PlaceObjective objective, Seating known);

}  // namespace topoplan::planner::placement
