// The collectives, and their names.
#pragma once

#include <cstdint>
#include <string_view>

namespace topoplan {

enum class Collective : std::uint8_t { allreduce, allgather, reducescatter, broadcast, reduce, alltoall };

std::string_view to_string(Collective collective);
/// Also takes nccl-tests' spellings, such as "all_reduce_perf". Throws Error.
Collective parse_collective(std::string_view text);

}  // namespace topoplan
