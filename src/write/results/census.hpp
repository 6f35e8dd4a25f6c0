#pragma once

#include <span>

#include "topoplan/query.hpp"

namespace topoplan::write::results {

/// What `show` says first about a topology.
struct Census {
  std::size_t accelerators = 0;
  std::size_t hosts = 0;
  std::size_t nics = 0;
  FabricClass fabric = FabricClass::single;
};

/// Of the whole topology or, where the user `selected` the ranks, of those and their hosts.
Census census_of(const Topology& topology, std::span<const NodeIndex> ranks, bool selected);

}  // namespace topoplan::write::results
