// A first placement: cut the machine at its narrowest seams and the tasks to match, and go on within each half.
#pragma once

#include "base/random.hpp"
#include "plan/placement/machine.hpp"

namespace topoplan::planner::placement {

/// What to do with devices to spare.
enum class Fill : std::uint8_t {
  tightly,  ///< Fill the largest and fastest groups first.
  loosely,  ///< Leave gaps wherever that cuts fewer bytes.
};

/// Each cut is the best of `tries`.
Seating divide(const WidthOrder& order, const TaskGraph& graph, Fill fill, std::uint32_t tries, Random& random);

}  // namespace topoplan::planner::placement
