// The tuning constants of the joint planner, each with its reason. Times are seconds of Budget.
#pragma once

#include <array>
#include <cstddef>

namespace topoplan::planner::groups::tuning {

/// A load this share above the limit, or a gain of this share of the time, is not worth another round.
inline constexpr double enough = 0.01;
inline constexpr double least_gain = 0.003;
/// Groups that cannot avoid a link settle in one round. Where others must be edged off it, packing does better.
inline constexpr int most_rounds = 5;
/// Of an even share of a link. A group keeps it even where it sends nothing, so that its plan stays possible.
inline constexpr double least_share = 0.02;

/// Up to here each kind of group is planned as plan() would, with searches and simulations.
inline constexpr std::size_t few_kinds = 8;
/// So many take some tenths of a second by the formula alone. Beyond that, rates within these shares count as equal.
inline constexpr std::size_t most_kinds = 128;
inline constexpr std::array kind_tolerances{1e-6, 0.01, 0.05, 0.25};

/// The links that are busy for at least these shares of the longest time are tried as cuts.
inline constexpr std::array hot_shares{0.99, 0.85};
/// On a network of up to so many arcs, packing may take any link.
inline constexpr std::size_t small_network_arcs = 1000;
/// Packed trees are cut into so many chunks where that costs next to nothing.
inline constexpr std::size_t interleaved_pieces = 64;
/// All the groups are simulated together if they have no more steps than this, which takes under a second.
inline constexpr double most_simulated = 400'000;

}  // namespace topoplan::planner::groups::tuning
