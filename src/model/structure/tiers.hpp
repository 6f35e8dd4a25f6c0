// The nested groups of a network (NVLink islands, boxes, leaves), found from its links alone.
//
// Links are joined from the fastest to the slowest and, among equally fast ones, from the ranks outwards. A trunk
// counts as only as fast as one rank can use it. O(m) for each tier.
#pragma once

#include <vector>

#include "model/paths/router.hpp"
#include "model/structure/tier.hpp"

namespace topoplan::inline model::inline structure {

/// The capacity of the arcs that leave each group or, with `entering`, that enter it.
std::vector<double> border_capacities(const Network& network, const Tier& tier, bool entering);
/// Those arcs, of all the groups.
std::vector<ArcIndex> border_arcs(const Network& network, const Tier& tier, bool entering);

/// From every rank alone to the last tier with two groups. Neighbouring tiers may differ only in their switches.
std::vector<Tier> find_tiers(const Network& network);

/// An order of the ranks in which every group is a run, and ranks on one rail have the same place in their runs.
struct Nesting {
  /// Where each run starts in `order`, and where the last ends.
  using Runs = std::vector<std::uint32_t>;

  std::vector<Rank> order;
  /// Innermost first, for each different way to group the ranks other than alone or all together.
  std::vector<Runs> levels;
};

Nesting nest(const Network& network, const Router& router, const std::vector<Tier>& tiers);

/// The length that all runs have, or 0.
std::uint32_t common_length(const Nesting::Runs& runs);

}  // namespace topoplan::inline model::inline structure
