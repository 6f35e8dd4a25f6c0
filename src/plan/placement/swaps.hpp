// Local search: two tasks trade devices, or one moves to a free device.
//
// Swaps that make things worse by less than a falling threshold are accepted too. Each search returns the best seating
// that it met, by its own measure, within about `steps` looks at a pair of tasks or at a link.
#pragma once

#include "base/random.hpp"
#include "plan/placement/machine.hpp"

namespace topoplan::planner::placement {

/// Lowers the cost and, on a small machine, the length of routes that are equally wide.
Seating shorten(Machine& machine, const TaskGraph& graph, Seating start, std::uint64_t steps, Random& random);

/// Lowers the time of the busiest link.
Seating relieve(Machine& machine, const TaskGraph& graph, std::span<const Flow> flows, Seating start,
                std::uint64_t steps, Random& random);

}  // namespace topoplan::planner::placement
