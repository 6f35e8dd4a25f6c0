// The output of `neuron-ls`, as a table or as JSON (docs/reference/neuron.md).
//
//   text -> table or json -> Listing -> Instance -> Topology
#pragma once

#include "model/neuron_families.hpp"
#include "read/formats/neuron_ls/listing.hpp"
#include "topoplan/io.hpp"

namespace topoplan::read::neuron_ls {

/// How the warning about the assumed PCIe links starts.
inline constexpr std::string_view lacks_pcie = "neuron-ls shows no NICs and no PCIe links";

struct Instance {
  Listing listing;                       ///< Each device once, in order, all alike.
  const NeuronFamily* family = nullptr;  ///< By the instance type or else by the chips; nullptr if neither is known.
  Topology topology;                     ///< Its first nodes are the listing's devices.
};

bool recognises(std::string_view text);

/// Throws Error, with the line, if the listing is damaged or contradicts itself.
Instance read_instance(std::string_view text, std::optional<int> pcie_generation = {});
Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::neuron_ls
