// What leaves or enters a group of devices must cross its border.
#pragma once

#include <span>

#include "plan/congestion/bound.hpp"
#include "topoplan/transfers.hpp"

namespace topoplan::planner::transfers {

/// The time of the slowest border among the network's tiers. The rows' ends are nodes of the network.
congestion::Bound border_bound(const Network& network, std::span<const TransferRequest> rows);

}  // namespace topoplan::planner::transfers
