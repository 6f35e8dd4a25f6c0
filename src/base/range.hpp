#pragma once

#include <cstdint>

namespace topoplan::inline base {

/// The first byte and one past the last.
struct Range {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

}  // namespace topoplan::inline base
