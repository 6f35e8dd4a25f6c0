// Runs a schedule on symbols: each byte of each view is the exact set of ranks whose inputs it sums.
// O(p log p) for p pieces moved, which is about one for each step unless its range holds several different sums.
#pragma once

#include "topoplan/schedule.hpp"

namespace topoplan::planner::scheduling {

/// Like verify, but leaves the verdict's time at zero.
Verdict prove(const Topology& topology, const Schedule& schedule);

}  // namespace topoplan::planner::scheduling
