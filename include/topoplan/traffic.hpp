// Who sends how much to whom.
#pragma once

#include <cstdint>

#include "topoplan/units.hpp"

namespace topoplan {

/// What one task, or one rank, sends to another. They are numbered from 0.
struct Traffic {
  std::uint32_t from = 0;
  std::uint32_t to = 0;
  Bytes bytes{};

  bool operator==(const Traffic&) const = default;
};

}  // namespace topoplan
