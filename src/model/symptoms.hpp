// Gaps and contradictions in an input that the graph cannot show. The reader's warning then starts with one of
// these, and doctor looks for that.
#pragma once

#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::inline model::symptoms {

inline constexpr std::string_view too_many_nvlinks = "a GPU lists more NVLinks than";
inline constexpr std::string_view overfull_matrix = "the NVLink matrix needs more links than the GPUs have";
inline constexpr std::string_view ends_disagree = "some pairs of GPUs disagree on how many links join them";
inline constexpr std::string_view links_to_itself = "left out the links that lead from a GPU to itself";
inline constexpr std::string_view mixed_models = "the listed GPUs are not all of one model";
inline constexpr std::string_view bare_skeleton =
    "this PCI skeleton lists no links between GPUs, so only PCIe is shown";

// The input cannot show the links between GPUs.
inline constexpr std::string_view skeleton = "this PCI skeleton lists no links between GPUs";
inline constexpr std::string_view nvlinks_not_shown = "the file does not show NVLinks";
inline constexpr std::string_view xgmi_not_shown = "the file does not show xGMI links";
inline constexpr std::string_view xgmi_placeholders = "hwloc's xGMI links are placeholders";

// What a live machine's driver says. Each is followed by ": ", the devices' ids and the driver's words.
inline constexpr std::string_view fabric_not_ready = "the NVLink fabric is not ready";
inline constexpr std::string_view fabric_degraded = "the NVLink fabric is degraded";
inline constexpr std::string_view gpu_lost = "a GPU does not answer its driver";
inline constexpr std::string_view mig_enabled = "MIG is on";

/// Whether this NIC stands in for those that a box does not show.
inline bool is_assumed_nic(const Node& node) { return node.kind == NodeKind::nic && node.id.ends_with("-nic"); }

}  // namespace topoplan::inline model::symptoms
