// The few hosts, if there are such, whose own links set a collective's limit.
#pragma once

#include <string>
#include <vector>

#include "plan/collective/job.hpp"

namespace topoplan::planner::collectives {

/// In the order of their ranks' ids. `limit` is in seconds per byte. A root's host is never among them.
std::vector<std::string> limiting_hosts(const Topology& topology, const Job& job, double limit);

}  // namespace topoplan::planner::collectives
