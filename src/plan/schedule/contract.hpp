// What a collective promises: the bytes that each rank starts with, and those that it must end with.
#pragma once

#include <cstdint>

#include "base/range.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::planner::scheduling {

class Contract {
 public:
  /// The schedule must have a rank. Throws Error if it is too large.
  explicit Contract(const Schedule& schedule);

  /// The length of the vector.
  [[nodiscard]] std::uint64_t extent() const { return collective_ == Collective::alltoall ? size_ * ranks_ : size_; }
  [[nodiscard]] bool sums() const { return reduces(collective_); }
  [[nodiscard]] Range input(std::size_t rank) const;
  /// The first byte of the rank's result at or after `from`; extent() or more if there is none.
  [[nodiscard]] std::uint64_t next_output(std::size_t rank, std::uint64_t from) const;

 private:
  [[nodiscard]] Range shard(std::size_t rank) const;

  Collective collective_;
  std::uint64_t size_;
  std::uint64_t ranks_;
  std::size_t root_;
};

}  // namespace topoplan::planner::scheduling
