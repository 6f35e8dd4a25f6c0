// Small fabrics and schedules for them, which are right by construction until they are mutated.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::test {

struct Trial {
  Topology topology;
  Schedule schedule;
};

/// Any collective, root and order of ranks, on GPUs that share a switch and have some links of their own. The schedule
/// interleaves random trees over random ranges, with exchanges and aggregation in the switch.
Trial random_trial(std::mt19937& random, std::size_t ranks, std::uint64_t size);

/// Changes, adds or drops one step. The schedule may still be right.
void mutate(std::mt19937& random, Trial& trial);

/// GPUs g0, g1, ... and then the switch "sw", with a link of 1 GB/s and 1 us to each. The GPUs are the ranks.
Trial star_trial(std::size_t ranks, Collective collective, std::uint64_t size, bool aggregates = false);

/// Appends a step with a route of its own.
void add_step(Schedule& schedule, Operation operation, std::uint64_t offset, std::uint64_t bytes,
              std::vector<NodeIndex> route, bool with_previous = false);

}  // namespace topoplan::test
