// From routes to a timetable.
#pragma once

#include "plan/congestion/problem.hpp"
#include "topoplan/transfers.hpp"

namespace topoplan::planner::transfers {

/// The places of the rows that move something, sorted by their ends.
std::vector<std::size_t> rows_by_pair(std::span<const TransferRequest> rows);

/// Transfers that share links take turns, the smallest first, if that ends as soon as sending them all at once does.
/// `pairs` hold the routes of the rows in `by_pair`, in that order. The plan's limit is left at zero.
TransferPlan timetable(const Network& network, std::span<const TransferRequest> rows,
                       std::span<const std::size_t> by_pair, std::span<const congestion::Commodity> pairs);

}  // namespace topoplan::planner::transfers
