// Where each device, NIC and switch sits in its host: a tree under each CPU. Takes O(m log d).
//
// The trees follow PCIe and, for what has none, the host's other links. Links that are down count, since a card keeps
// its place. A file may show switches and no CPU; then the first of them is the root.
#pragma once

#include <optional>

#include "model/structure/tier.hpp"

namespace topoplan::inline model::inline structure {

struct Seat {
  NodeIndex parent = absent;       ///< A switch, a CPU or, for a NIC, perhaps an accelerator.
  const Link* uplink = nullptr;    ///< The link to it, if that is PCIe.
  NodeIndex branch = absent;       ///< The last node on the way up before a CPU; perhaps this one.
  std::optional<NodeIndex> cpu{};  ///< For a CPU, itself.
  std::uint8_t switches_above = 0;
  bool coherent = false;  ///< An accelerator that reaches its CPU by NVLink or C2C.
};

/// By node. They point to the topology's links.
std::vector<Seat> find_seats(const Topology& topology);

}  // namespace topoplan::inline model::inline structure
