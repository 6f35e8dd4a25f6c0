#pragma once

#include "topoplan/select.hpp"

namespace topoplan::advise::selection {

/// Plans the call and names the kind of plan. Throws Error if the planner does.
Recommendation recommend(const Topology& topology, std::span<const NodeIndex> ranks, const CollectiveCall& call,
                         bool aggregation);

}  // namespace topoplan::advise::selection
