#include "plan/schedule/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace topoplan::planner::scheduling {

Contract::Contract(const Schedule& schedule)
    : collective_(schedule.collective),
      size_(schedule.size.count()),
      ranks_(schedule.ranks.size()),
      root_(schedule.root) {
  if (schedule.size > Schedule::max_size) {
    throw Error(fmt::format("a schedule can be for at most {} bytes, not {}", Schedule::max_size.count(), size_));
  }
  if (collective_ == Collective::alltoall && size_ > std::numeric_limits<std::int64_t>::max() / ranks_) {
    throw Error(fmt::format("an alltoall of {} bytes among {} ranks has offsets past 2^63", size_, ranks_));
  }
}

Range Contract::shard(std::size_t rank) const {
  return {shard_start(size_, ranks_, rank), shard_start(size_, ranks_, rank + 1)};
}

Range Contract::input(std::size_t rank) const {
  switch (collective_) {
    case Collective::allgather:
      return shard(rank);
    case Collective::broadcast:
      return {0, rank == root_ ? size_ : 0};
    case Collective::alltoall:
      return {rank * size_, (rank + 1) * size_};
    default:
      return {0, size_};
  }
}

std::uint64_t Contract::next_output(std::size_t rank, std::uint64_t from) const {
  if (collective_ == Collective::reduce && rank != root_) {
    return extent();
  }
  if (collective_ != Collective::reducescatter && collective_ != Collective::alltoall) {
    return from;
  }
  // The rank's shard of every `size` bytes, of which reduce-scatter has just one.
  const auto [begin, end] = shard(rank);
  if (begin == end) {
    return extent();
  }
  const std::uint64_t row = from - from % size_;
  return from < row + end ? std::max(from, row + begin) : row + size_ + begin;
}

}  // namespace topoplan::planner::scheduling
