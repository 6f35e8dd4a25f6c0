// The words for each enumeration, in the order of its values.
#pragma once

#include <array>
#include <string_view>

namespace topoplan::inline model {

inline constexpr auto node_kind_names =
    std::to_array<std::string_view>({"cuda", "rocm", "metal", "intel", "neuron", "other", "cpu", "nic", "switch"});
inline constexpr auto link_kind_names = std::to_array<std::string_view>(
    {"nvlink", "pcie", "xgmi", "xelink", "neuronlink", "shared-memory", "network", "other", "unknown"});
inline constexpr auto link_status_names = std::to_array<std::string_view>({"active", "inactive", "unsupported"});
inline constexpr auto origin_names = std::to_array<std::string_view>({"reported", "measured", "data-sheet", "assumed"});

}  // namespace topoplan::inline model
