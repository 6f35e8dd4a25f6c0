// The words for each enumeration, in the order of its values.
#pragma once

#include <array>
#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::inline model {

inline constexpr auto node_kind_names =
    std::to_array<std::string_view>({"cuda", "rocm", "metal", "intel", "neuron", "other", "cpu", "nic", "switch"});
inline constexpr auto link_kind_names = std::to_array<std::string_view>(
    {"nvlink", "pcie", "xgmi", "xelink", "neuronlink", "shared-memory", "network", "other", "unknown"});
inline constexpr auto link_status_names = std::to_array<std::string_view>({"active", "inactive", "unsupported"});
inline constexpr auto origin_names = std::to_array<std::string_view>({"reported", "measured", "data-sheet", "assumed"});

/// As people write it.
constexpr std::string_view title_of(LinkKind kind) {
  constexpr auto titles = std::to_array<std::string_view>(
      {"NVLink", "PCIe", "xGMI", "Xe Link", "NeuronLink", "shared memory", "network", "other", "unknown kind"});
  return titles.at(static_cast<std::size_t>(kind));
}

constexpr auto spellings(NodeKind /*any*/) { return node_kind_names; }
constexpr auto spellings(LinkKind /*any*/) { return link_kind_names; }
constexpr auto spellings(LinkStatus /*any*/) { return link_status_names; }
constexpr auto spellings(Origin /*any*/) { return origin_names; }

}  // namespace topoplan::inline model
