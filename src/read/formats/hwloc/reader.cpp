#include "read/formats/hwloc/reader.hpp"

#include "read/formats/hwloc/machine.hpp"

namespace topoplan::read::hwloc {

bool recognises(std::string_view text) {
  return text.find("<object", text.find("<topology")) != std::string_view::npos;
}

Topology read(std::string_view text, const LoadOptions& options) {
  Machine machine = parse(text, options.gpu);
  complete_fabric(machine, options.nvlink);
  if (machine.accelerators.empty()) {
    machine.warnings.emplace_back("the file shows no accelerator, so the ranks are its CPUs");
  }
  return to_topology(machine, options.pcie_generation);
}

}  // namespace topoplan::read::hwloc
