// Alltoall on a torus with even links. Every block goes the short way round one axis after another, and one that has
// two equally short ways is halved. All links of an axis then carry the same, which meets the bound.
// Its loads take O(ranks x diameter).
#pragma once

#include <memory>

#include "model/structure/torus_shape.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

std::shared_ptr<const Pattern> make_torus_alltoall(const Network& network, const TorusLayout& torus);

}  // namespace topoplan::planner::collectives
