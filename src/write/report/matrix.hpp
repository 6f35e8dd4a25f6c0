// The bandwidth matrix of all the ranks or, where they are many, of a few hosts that stand for the rest.
// O(m log m) for m links, whatever the number of ranks.
#pragma once

#include <vector>

#include "topoplan/query.hpp"

namespace topoplan::write::reporting {

enum class Boundary : std::uint8_t { none, socket, host };

struct Matrix {
  std::vector<NodeIndex> devices{};
  BandwidthMatrix bandwidth{};
  BandwidthMatrix if_repaired{};       ///< With no damaged link in the way.
  std::vector<bool> near_damage{};     ///< By device: whether a damaged link is its own, above it or on its NIC.
  std::vector<Boundary> boundaries{};  ///< Between each device and the one before.
  std::size_t hosts = 0;               ///< Of a sample.
  std::size_t sorts_left_out = 0;      ///< Sorts of host of which none is shown.
};

/// `damaged` has places in Topology::links().
Matrix matrix_of(const Topology& topology, const std::vector<NodeIndex>& ranks,
                 const std::vector<std::size_t>& damaged);

}  // namespace topoplan::write::reporting
