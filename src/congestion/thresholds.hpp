// The tuning constants of the congestion solver and of its callers, each with its reason.
#pragma once

#include <array>
#include <cstdint>

namespace topoplan::thresholds {

// Descent.

/// At first an arc at half the congestion costs a twentieth of the busiest, so that load spreads widely.
inline constexpr double first_sharpness = 6;
/// Each phase doubles the sharpness. The last tells apart arcs whose loads differ by 0.1%.
inline constexpr int descent_phases = 9;
/// Earlier phases are too blunt for a lack of gain to mean anything.
inline constexpr int least_phases = 4;
/// A phase that has not settled by then gains more from a higher sharpness.
inline constexpr int sweeps_per_phase = 24;
/// A phase takes at most this share of the budget that is left, so that a short search gets to a high sharpness too.
inline constexpr double phase_share = 0.3;
/// A budget under this for each arc and search lasts only a few sweeps. It then goes to the commodities on the busy
/// arcs: those above this share of the congestion.
inline constexpr double unfocused_work_per_arc = 24;
inline constexpr double busy_share = 0.95;
/// A phase ends when a sweep saves under this share of the cost, over the sharpness: it cannot see finer than that.
inline constexpr double settled_saving = 0.3;
/// The toll for a hop or a level, as a share of the mean price of a delivery. It keeps routes short and trees low.
inline constexpr double first_toll = 0.1;
/// The toll shrinks by this in each phase, to under 0.2% in the last.
inline constexpr double toll_decay = 0.6;
/// Tolls for a level, in the same unit, for trees that must keep to a height: from a nudge to the main cost.
inline constexpr std::array level_tolls{0.06, 0.3, 1.2};
/// A Newton step is stretched by up to this if it then empties a column, which is one tree fewer.
inline constexpr double emptying_overshoot = 1.5;
/// A step stands unless the slope after it is this much of the slope before, reversed. Under 1, it still descends.
inline constexpr double most_overshoot = 0.7;
/// Arcs that earn under this share of the most are left out of a bound, so that it names few links.
inline constexpr double bottleneck_cutoff = 0.01;

// Column generation.

/// Entries times rows. Up to here the simplex method takes a fraction of a second.
inline constexpr double largest_program = 3e7;
/// The share of the time that a level of height is worth: enough to break ties, too little to show in the result.
inline constexpr double charge_per_level = 2e-4;
/// The same where the optimum must be exact. It only keeps paths short where nothing is scarce.
inline constexpr double tie_breaking_charge = 1e-9;
/// These three are just above the tolerances of the simplex method.
inline constexpr double least_reduced_cost = 1e-6;
inline constexpr double optimal_gap = 1e-6;
inline constexpr double negligible_weight = 1e-6;
/// Degenerate programs can take new columns for ever without gaining.
inline constexpr int generation_rounds = 200;
/// Paths are kept from one deadline to the next, so each needs only a few rounds.
inline constexpr int deadline_rounds = 3;
/// The simplex method cannot be interrupted, and needs this many pivots only if it stalls.
inline constexpr double most_pivots = 20'000;
/// The share of the time that one level less may cost.
inline constexpr double lowering_loss = 0.001;
/// Lowering only shortens a pipeline's start, so it gets a few rounds a level, and 0.2 s in all.
inline constexpr int lowering_rounds = 24;
inline constexpr double most_lowering_work = 3e7;

// What each step costs, in the units of Budget, fitted to CPU times on tori, boxes and fat trees. Pivots vary most, by
// a factor of three, so their figures are near the slow end.

inline constexpr std::uint64_t setup_work_per_arc = 4;
inline constexpr std::uint64_t work_per_node = 20;
inline constexpr std::uint64_t work_per_column = 50;
inline constexpr std::uint64_t work_per_column_arc = 5;
inline constexpr std::uint64_t work_per_routed_pair = 100;
inline constexpr std::uint64_t work_per_contracted_pair = 20;
inline constexpr double work_per_pivot_entry = 0.6;
inline constexpr double work_per_pivot_row = 6;
/// Scaling and factorising before the first pivot.
inline constexpr double setup_pivots = 30;
inline constexpr double work_per_solve = 10'000;

// Trees inside a host or a switch domain.

/// A further level must save this share of the time.
inline constexpr double height_gain = 0.01;
/// One switch needs no more, so taller trees are looked at only if this height falls short.
inline constexpr std::uint32_t usual_height = 2;
/// Up to here the linear program takes milliseconds.
inline constexpr std::uint32_t exact_packing_ranks = 16;
/// Descent then only finds it trees to start from.
inline constexpr int phases_before_program = 2;
/// Alone, descent is within about 1% after these phases. Later ones, and sweeps that save less, mostly add trees.
inline constexpr int tree_packing_phases = 5;
inline constexpr double tree_packing_saving = 0.04;
/// The share of the time that is given up for fewer trees, where the target is out of reach.
inline constexpr double merging_loss = 0.005;
/// The simplex method meets a target only to within its tolerances.
inline constexpr double target_slack = 1e-5;

// The packing recipe.

/// A vector that any tree may carry is cut into this many commodities, each of which then keeps few trees in play.
inline constexpr std::uint32_t most_vector_parts = 32;
/// Sources times ranks: the edges of one tree for each source, which must fit in memory several times over.
inline constexpr double most_packed_edges = 1.1e6;
/// Descent stops this near the bound. Larger fabrics settle for less, since their sweeps are slow.
inline constexpr double fine_tolerance = 0.004;
inline constexpr double coarse_tolerance = 0.01;
inline constexpr std::uint32_t fine_tolerance_ranks = 64;
/// After so many sweeps, descent is usually within a few percent of the optimum.
inline constexpr double useful_sweeps = 40;
/// Edge-disjoint trees are tried above this. Below, the linear program finds as few trees, and lower ones.
inline constexpr std::uint32_t whole_trees_above_ranks = 16;
/// Their search is quadratic in their number.
inline constexpr double most_whole_trees = 32;
/// They need carry only this share of the bound's rate, so that a slow side link does not call for one more.
inline constexpr double whole_trees_share = 0.995;

// Transfers.

/// The linear programs take up to a few seconds at these sizes.
inline constexpr std::size_t exact_pairs = 1000;
inline constexpr std::size_t exact_arcs = 5000;
/// Descent is the last word on larger inputs, so it goes nearer to the bound than for a collective.
inline constexpr double transfer_tolerance = 4e-4;
/// Budgets that keep the command interactive: for descent, for each of the two uses of the linear program, and for
/// least latencies, which only sharpen the bound.
inline constexpr double transfer_descent_seconds = 1;
inline constexpr double transfer_program_seconds = 4;
inline constexpr double latency_search_seconds = 0.2;
/// Every pair needs a first route, so that search gives up only after this long, with an error.
inline constexpr double relaying_seconds = 15;
/// Bisection of the deadline ends at this gap, which these tries reach from a plan 30 times above the bound.
inline constexpr double deadline_gap = 5e-4;
inline constexpr int deadline_tries = 16;
/// Whole bytes may overrun a deadline that fractions meet.
inline constexpr double deadline_slack = 1e-4;
/// Descent leaves more streams than a linear program or the direct routes, so it must save this share of the time.
inline constexpr double descended_gain = 0.001;

}  // namespace topoplan::thresholds
