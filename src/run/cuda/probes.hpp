// The rates of single large copies on an otherwise idle machine. Each is the best of a few trials, since whatever else
// runs can only slow a copy down.
#pragma once

#include <string_view>

#include "topoplan/units.hpp"

namespace topoplan::run::cuda {

/// Large enough that the start of a copy costs about 1% at NVLink's rates.
inline constexpr Bytes probe_size = 256_MiB;

struct BothWays {
  Bandwidth there{};
  Bandwidth back{};
};

/// Each direction takes about `window`. Without peer access, the copies pass through the host's memory.
BothWays probe_pair(int from, int to, Duration window);
/// From the GPU to pinned memory near these cores, which are listed as in Node, and back.
BothWays probe_host_link(int gpu, std::string_view cores, Duration window);
/// The bytes read and written in a second by a copy of this size within the GPU.
Bandwidth probe_memory(int gpu, Bytes size, int iterations);

}  // namespace topoplan::run::cuda
