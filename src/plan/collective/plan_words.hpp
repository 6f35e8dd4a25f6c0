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

/// The busbw of the plan's collective if it took this long.
inline Bandwidth busbw_in(double seconds, const Plan& plan) {
  return seconds > 0 ? plan.size / Duration(seconds) * bus_factor(plan.collective, plan.rank_count) : Bandwidth();
}

/// "7.6% longer" or "3.0% less time".
inline std::string change_in_time(const Plan& plan, const Plan& before) {
  const double change = before.seconds > 0 ? 100 * (plan.seconds / before.seconds - 1) : 0;
  return fmt::format("{:.1f}% {}", std::abs(change), change < 0 ? "less time" : "longer");
}

}  // namespace topoplan::planner::collectives
