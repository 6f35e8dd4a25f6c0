// What a collective promises: the bytes that each rank starts with, and those that it must end with.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/range.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::planner::scheduling {

/// The size of an uneven alltoall: the largest input or output of any rank. Throws Error if the blocks name no rank,
/// are out of order or are too large.
Bytes uneven_size(std::span<const Traffic> blocks, std::size_t ranks);

class Contract {
 public:
  /// The schedule must have a rank. Throws Error if it is too large, or its blocks are wrong.
  explicit Contract(const Schedule& schedule);

  /// The length of the vector.
  [[nodiscard]] std::uint64_t extent() const { return extent_; }
  [[nodiscard]] bool sums() const { return reduces(collective_); }
  [[nodiscard]] Range input(std::size_t rank) const;
  /// The first byte of the rank's result at or after `from`; extent() or more if there is none.
  [[nodiscard]] std::uint64_t next_output(std::size_t rank, std::uint64_t from) const;

 private:
  [[nodiscard]] Range shard(std::size_t rank) const;
  void lay_out(std::span<const Traffic> blocks);

  Collective collective_;
  std::uint64_t size_;
  std::uint64_t ranks_;
  std::size_t root_;
  std::uint64_t extent_;
  // Both are by rank, and empty unless the blocks are uneven.
  std::vector<Range> inputs_;
  std::vector<std::vector<Range>> outputs_;
};

}  // namespace topoplan::planner::scheduling
