// Minimum congestion by its definition, for a handful of nodes: one linear program over every path and tree there is.
#pragma once

#include <span>
#include <vector>

#include "plan/congestion/problem.hpp"

namespace topoplan::test {

/// Which ranks may hold a commodity on its way. Other accelerators that forward still do.
enum class Relays : std::uint8_t { any, members };

/// Switches only forward. With a `deadline`, the time is that of sending as if a path had only until then less its
/// latency, so it is within the deadline just when that can be met.
double least_congestion(const Network& network, std::span<const planner::congestion::Commodity> commodities,
                        std::span<const double> background, double deadline = infinity, Relays relays = Relays::any);

/// Expects that the trees reach the commodity's receivers and that their weights add up to 1. Adds what they carry.
void replay_trees(const Network& network, const planner::congestion::Commodity& commodity,
                  std::span<const WeightedTree> trees, std::vector<double>& loads);

double busiest_time(const Network& network, std::span<const double> loads);

}  // namespace topoplan::test
