#pragma once

#include <array>
#include <vector>

#include "support/random_fabric.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::test {

inline constexpr std::array all_collectives{Collective::allreduce, Collective::allgather, Collective::reducescatter,
                                            Collective::broadcast, Collective::reduce,    Collective::alltoall};

/// A plan from every algorithm that suits the setting. The root is the last rank.
std::vector<Plan> every_plan(const Setting& setting, Collective collective, Bytes size, Duration message_cost);

/// Rows of up to `largest` bytes, in any order. Some pairs have none, and some have several.
std::vector<Traffic> random_traffic(std::uint32_t ranks, std::uint64_t largest, std::mt19937& random);

/// Ranks 0 to `ranks` - 1 and no steps. Route `from * ranks + to` joins two of them.
Schedule empty_schedule(Collective collective, std::uint64_t size, std::uint32_t ranks);

/// Steps that overlap, group and relay at random, and then direct copies of whatever results are still missing. It need
/// not compute the collective, but reads only bytes that are held.
Schedule tangle(Collective collective, std::mt19937& random);

}  // namespace topoplan::test
