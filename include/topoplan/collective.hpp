// The collectives, and their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace topoplan {

enum class Collective : std::uint8_t { allreduce, allgather, reducescatter, broadcast, reduce, alltoall };

std::string_view to_string(Collective collective);
/// Also takes nccl-tests' spellings, such as "all_reduce_perf". Throws Error.
Collective parse_collective(std::string_view text);

constexpr bool is_rooted(Collective collective) {
  return collective == Collective::broadcast || collective == Collective::reduce;
}
/// Whether each byte of the result combines all ranks' inputs, or is one rank's.
constexpr bool reduces(Collective collective) {
  return collective == Collective::allreduce || collective == Collective::reducescatter ||
         collective == Collective::reduce;
}
/// Whether the collective fixes which part of the vector belongs to which rank.
constexpr bool has_shards(Collective collective) {
  return !is_rooted(collective) && collective != Collective::allreduce;
}

/// The first byte of a shard, or of an alltoall's block: ceil(number * size / ranks), a product that may not fit.
constexpr std::uint64_t shard_start(std::uint64_t size, std::uint64_t ranks, std::uint64_t number) {
  return size / ranks * number + (size % ranks * number + ranks - 1) / ranks;
}

/// nccl-tests' busbw is its algbw (size / time) times this.
constexpr double bus_factor(Collective collective, std::size_t ranks) {
  const auto count = static_cast<double>(ranks);
  return is_rooted(collective) ? 1 : (collective == Collective::allreduce ? 2 : 1) * (count - 1) / count;
}

}  // namespace topoplan
