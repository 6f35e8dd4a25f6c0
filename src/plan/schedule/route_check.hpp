// Whether a schedule's ranks and routes are ones that a topology has. Each route is examined once.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::planner::scheduling {

/// What is wrong with the schedule's ranks or root; empty if nothing is.
std::string fault_in_ranks(const Topology& topology, const Schedule& schedule);

class RouteCheck {
 public:
  /// The ranks must be free of faults.
  RouteCheck(const Topology& topology, const Schedule& schedule);

  /// What is wrong with one of the schedule's routes; empty if nothing is.
  [[nodiscard]] std::string fault_in(std::uint32_t route) const;

 private:
  [[nodiscard]] std::string examine(const std::vector<NodeIndex>& route) const;

  const std::vector<Node>& nodes_;
  const std::vector<std::vector<NodeIndex>>& routes_;
  std::vector<std::pair<NodeIndex, NodeIndex>> hops_;  ///< Sorted.
  std::vector<std::uint32_t> first_hop_;               ///< Where each node's start among them.
  std::vector<bool> is_rank_;
  std::vector<bool> passed_;
};

}  // namespace topoplan::planner::scheduling
