// The switches, blocks, rings and toruses that Slurm's files define, and the cables that they stand for.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "read/formats/fabric/cabling.hpp"

namespace topoplan::read::fabric {

enum class Shape : std::uint8_t { tree, block, ring, torus };

using Point = std::array<std::size_t, 3>;

/// Hosts that fill a part of a torus, x varying fastest.
struct Region {
  Point anchor{};
  Point sides{};
  std::string hosts{};
};

struct SlurmEntry {
  std::string name;
  std::size_t line = 0;
  std::string hosts{};     ///< A host list.
  std::string children{};  ///< Of a switch, in the same syntax.
  Point sides{};           ///< Of a torus, as are the regions.
  std::vector<Region> regions{};
};

/// Throws Error, with the line, on a bad list, a repeated or undefined name, or a loop of switches.
Cabling lay_out(Shape shape, const std::vector<SlurmEntry>& entries);

}  // namespace topoplan::read::fabric
