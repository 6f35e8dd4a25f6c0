#include "plan/schedule/contract.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace topoplan::planner::scheduling {

Bytes uneven_size(std::span<const Traffic> blocks, std::size_t ranks) {
  std::vector<Bytes> sent(ranks);
  std::vector<Bytes> received(ranks);
  Bytes size;
  std::uint64_t extent = 0;
  const Traffic* last = nullptr;
  for (const Traffic& block : blocks) {
    const auto [from, to, bytes] = block;
    if (std::max(from, to) >= ranks) {
      throw Error(
          fmt::format("a block goes from rank {} to rank {}, but there are {} ranks, counted from 0", from, to, ranks));
    }
    if (last != nullptr && std::pair(last->from, last->to) >= std::pair(from, to)) {
      throw Error(
          fmt::format("the block from rank {} to rank {} is out of order: blocks are sorted by sender and then by "
                      "receiver, with each pair once",
                      from, to));
    }
    last = &block;
    sent[from] = sent[from] + bytes;
    received[to] = received[to] + bytes;
    size = std::max({size, bytes, sent[from], received[to]});
    if (size > Schedule::max_size) {
      throw Error(fmt::format("with the block from rank {} to rank {}, a rank sends or receives more than {}", from, to,
                              to_string(Schedule::max_size)));
    }
    extent += bytes.count();
    if (extent > std::numeric_limits<std::int64_t>::max()) {
      throw Error("the blocks have offsets past 2^63");
    }
  }
  return size;
}

Contract::Contract(const Schedule& schedule)
    : collective_(schedule.collective),
      size_(schedule.size.count()),
      ranks_(schedule.ranks.size()),
      root_(schedule.root),
      extent_(collective_ == Collective::alltoall ? size_ * ranks_ : size_) {
  if (!schedule.blocks.empty()) {
    lay_out(schedule.blocks);
    return;
  }
  if (schedule.size > Schedule::max_size) {
    throw Error(fmt::format("a schedule can be for at most {} bytes, not {}", Schedule::max_size.count(), size_));
  }
  if (collective_ == Collective::alltoall && size_ > std::numeric_limits<std::int64_t>::max() / ranks_) {
    throw Error(fmt::format("an alltoall of {} bytes among {} ranks has offsets past 2^63", size_, ranks_));
  }
}

void Contract::lay_out(std::span<const Traffic> blocks) {
  if (collective_ != Collective::alltoall) {
    throw Error(
        fmt::format("only an alltoall can have uneven blocks, and this is a schedule for {}", to_string(collective_)));
  }
  size_ = uneven_size(blocks, ranks_).count();
  extent_ = 0;
  inputs_.resize(ranks_);
  outputs_.resize(ranks_);
  for (const auto& [from, to, bytes] : blocks) {
    const Range range{extent_, extent_ + bytes.count()};
    if (range.begin < range.end) {
      inputs_[from] = {inputs_[from].end == 0 ? range.begin : inputs_[from].begin, range.end};
      outputs_[to].push_back(range);
    }
    extent_ = range.end;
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
      return inputs_.empty() ? Range{rank * size_, (rank + 1) * size_} : inputs_[rank];
    default:
      return {0, size_};
  }
}

std::uint64_t Contract::next_output(std::size_t rank, std::uint64_t from) const {
  if (!outputs_.empty()) {
    const auto block = std::ranges::upper_bound(outputs_[rank], from, {}, &Range::end);
    return block == outputs_[rank].end() ? extent() : std::max(from, block->begin);
  }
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
