// Each of these asks one maker's driver, and adds the accelerators that this process may use, with their links.
#pragma once

#include <filesystem>
#include <span>

#include "read/formats/hwloc/machine.hpp"

namespace topoplan::read::discovery {

/// The accelerators on the PCI bus, which a container shows even if it may not use them.
using OnBus = std::span<const hwloc::Accelerator>;

/// All return why the driver could not be asked, or "" if it answered.
std::string add_nvidia_gpus(hwloc::Machine& machine, OnBus on_bus);
std::string add_amd_gpus(hwloc::Machine& machine, OnBus on_bus, const std::filesystem::path& root);
std::string add_neuron_chips(hwloc::Machine& machine, OnBus on_bus);

/// With only its address if hwloc did not see it.
inline hwloc::Slot slot_at(OnBus on_bus, const std::string& bus_id) {
  for (const hwloc::Accelerator& device : on_bus) {
    if (device.slot.bus_id == bus_id) {
      return device.slot;
    }
  }
  return {.bus_id = bus_id};
}

/// Which devices a variable such as CUDA_VISIBLE_DEVICES selects, in its order, as places in `uuids`; all if it is
/// unset. An entry is a place or the start of a UUID. As in CUDA, a bad entry ends the list and a repeat empties it.
std::vector<std::size_t> visible_devices(const char* variable, const std::vector<std::string>& uuids,
                                         std::vector<std::string>& warnings);

}  // namespace topoplan::read::discovery
