// The bandwidth matrix of all the ranks or, where they are many, of a few hosts that stand for the rest.
// O(m log m) for m links, whatever the number of ranks.
#pragma once

#include <vector>

#include "topoplan/query.hpp"

namespace topoplan::write::reporting {

struct Matrix {
  std::vector<NodeIndex> devices{};
  BandwidthMatrix bandwidth{};
  std::size_t hosts = 0;           ///< Of a sample.
  std::size_t sorts_left_out = 0;  ///< Sorts of host of which none is shown.
};

Matrix matrix_of(const Topology& topology, const std::vector<NodeIndex>& ranks);

}  // namespace topoplan::write::reporting
