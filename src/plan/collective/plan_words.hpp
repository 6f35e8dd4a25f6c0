// A plan's figures as the command and the report print them.
#pragma once

#include <fmt/format.h>

#include <cmath>
#include <string>

#include "topoplan/plan.hpp"

namespace topoplan::planner::collectives {

/// With ~ before an estimate.
inline std::string time_text(const Timed& timed) {
  return (timed.simulated ? "" : "~") + to_string(Duration(timed.seconds));
}

/// Rounded down, so that only a plan at the limit shows 100%.
inline std::string share_of_limit(const Plan& plan) {
  return fmt::format("{:.1f}%", std::floor(plan.efficiency() * 1000 + 1e-6) / 10);
}

}  // namespace topoplan::planner::collectives
