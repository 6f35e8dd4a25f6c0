#include <algorithm>
#include <iterator>
#include <map>

#include "model/link_properties.hpp"
#include "read/discover/drivers.hpp"
#include "read/discover/neuron_tool.hpp"
#include "read/formats/neuron_ls/reader.hpp"

namespace topoplan::read::discovery {
namespace {

void add_listed(const Topology& listed, hwloc::Machine& machine, OnBus on_bus) {
  using To = hwloc::Wire::To;
  std::map<NodeIndex, std::pair<To, std::size_t>> ends;
  for (const NodeIndex index : listed.default_ranks()) {
    const Node& chip = listed.nodes()[index];
    ends[index] = {To::accelerator, machine.accelerators.size()};
    machine.accelerators.push_back({.slot = slot_at(on_bus, chip.bus_id),
                                    .kind = chip.kind,
                                    .id = chip.id,
                                    .ordinal = chip.ordinal.value_or(0),
                                    .name = chip.name,
                                    .memory = chip.memory,
                                    .gflops = chip.gflops,
                                    .forwards = chip.forwards});
  }
  for (const Link& link : listed.links()) {
    if (link.kind != LinkKind::neuronlink) {
      continue;
    }
    for (const NodeIndex end : {link.from, link.to}) {
      if (ends.try_emplace(end, To::hub, machine.hubs.size()).second) {
        // Nothing tells which other hosts share it.
        machine.hubs.emplace_back(listed.nodes()[end]).host = machine.host;
      }
    }
    if (const auto [near, far] = std::minmax(ends[link.from], ends[link.to]); near.first == To::accelerator) {
      machine.wires.push_back({near.second, far.first, far.second, properties_of(link)});
    }
  }
  // What the listing lacks of the PCIe tree, hwloc has.
  std::copy_if(listed.warnings().begin(), listed.warnings().end(), std::back_inserter(machine.warnings),
               [](const std::string& warning) { return !warning.starts_with(neuron_ls::lacks_pcie); });
}

}  // namespace

std::string add_neuron_chips(hwloc::Machine& machine, OnBus on_bus) {
  try {
    const std::optional<std::string> text = run_neuron_ls();
    if (!text) {
      return "`neuron-ls` is missing";
    }
    add_listed(parse_topology(*text), machine, on_bus);
  } catch (const Error& error) {
    return std::string("the output of `neuron-ls` cannot be read: ") + error.what();
  }
  return "";
}

}  // namespace topoplan::read::discovery
