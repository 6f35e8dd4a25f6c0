// A topology's figures as the attributes of NCCL's XML spell them.
#pragma once

#include <string>
#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::write::configure {

/// The PCIe link whose rate is nearest to another's.
struct PcieSlot {
  std::string_view speed;  ///< One of the spellings that NCCL knows; it takes any other for Gen3.
  int lanes = 16;
  Bandwidth rate{};
};

PcieSlot nearest_slot(Bandwidth rate, std::optional<int> generation);

/// "0-7,32-35" gives "0000000f,000000ff". Empty if it is no such list, or too long for NCCL's parser.
std::string affinity_mask(std::string_view cores);

/// Whether it has the form "0000:3b:00.0", by which NCCL finds a device.
bool is_pci_address(std::string_view text);

/// Escaped for XML, in printable ASCII, and short enough for NCCL's parser.
std::string attribute_text(std::string_view text);

}  // namespace topoplan::write::configure
