// A whole schedule as copies and sums, for ranks that can all read each other's memory.
//
// It is made of the ranks' programs. A send and its receive become one copy; a copy that only feeds a sum is dropped,
// and the sum reads the peer's memory; sums into one target become one. Every pair of ranks still exchanges the bytes
// that the schedule says. Takes O(steps log steps).
#pragma once

#include <cstdint>
#include <vector>

#include "run/execute/program.hpp"
#include "run/gpu/kernel_limits.hpp"

namespace topoplan::run::gpu {

struct Site {
  std::uint32_t rank = 0;
  execution::Place place{};

  bool operator==(const Site&) const = default;
  Site operator+(std::uint64_t bytes) const { return {rank, place + bytes}; }
};

using WorkIndex = std::uint32_t;

/// Sets the target to the sum of the sources, taken in order. One may be the target; none otherwise overlaps it.
struct Work {
  Site target{};
  std::vector<Site> sources{};
  std::uint32_t bytes = 0;         ///< Never 0.
  std::vector<WorkIndex> after{};  ///< The earlier work that it waits for, each once.

  [[nodiscard]] bool is_copy() const { return sources.size() == 1; }
};

struct WorkGraph {
  static constexpr std::uint64_t max_steps = 1'000'000;

  std::vector<Work> works;                   ///< In an order in which they could run one by one.
  std::vector<std::uint64_t> scratch_bytes;  ///< For each rank.

  /// Read and written in all.
  [[nodiscard]] std::uint64_t memory_traffic() const;
};

/// Inputs and outputs lie apart, except that a broadcast has only outputs. Throws Error past max_steps, and for a step
/// that ends at a switch or a sum that cuts an element in two.
WorkGraph work_graph(const Schedule& schedule, std::size_t element_bytes);

}  // namespace topoplan::run::gpu
