// Which GPU a PCI device is, for the files that name no model.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::inline model::hardware {

inline constexpr std::uint32_t nvidia_vendor = 0x10de;
inline constexpr std::uint32_t amd_vendor = 0x1002;

/// A name that find_gpu_model knows, with the form and size where they vary: "A100 PCIe 80GB". Empty if unknown.
std::string_view pci_product(std::uint32_t vendor, std::uint32_t device);

/// The device id of a GPU of the node's model and, if there is one, of its memory size. Nothing if unknown.
std::optional<std::uint32_t> pci_device(const Node& gpu);

}  // namespace topoplan::inline model::hardware
