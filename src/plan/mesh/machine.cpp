#include "plan/mesh/machine.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/discover/neuron_tool.hpp"
#include "read/formats/neuron_ls/reader.hpp"
#include "read/formats/pasted_text.hpp"
#include "topoplan/presets.hpp"

namespace topoplan::planner::meshes {
namespace {

/// A family with a u in its name, and a whole Trn3 server, are parts of an UltraServer, whose cores are numbered across
/// its instances.
std::optional<Topology> preset_for(const NeuronFamily& family, const std::string& size) {
  if (family.series == "trn3" && (size == "48xlarge" || size == "24xlarge")) {
    return builtin_topology(size == "48xlarge" ? "trn3-gen1-ultraserver" : "trn3-ultraserver");
  }
  if (size.empty() || size == "ultraserver" || family.name.find('u') != std::string_view::npos) {
    return builtin_topology(family.largest);
  }
  return builtin_topology(fmt::format("{}.{}", family.series, size));
}

NeuronMachine from_name(std::string_view name, const MeshOptions& options) {
  const InstanceType type = split_instance_type(name);
  NeuronMachine machine;
  machine.description = excerpt(name, 300);
  machine.size = type.size;
  machine.family = find_neuron_family(type.family);
  if (machine.family == nullptr && !options.cores_per_chip) {
    throw Error(
        fmt::format("'{}': no such file or Neuron family (inf1, inf2, trn1, trn2, trn3 and their variants); for "
                    "a new family give --cores-per-chip",
                    machine.description));
  }
  if (machine.family == nullptr) {
    machine.physical_cores = options.cores_per_chip.value();
    machine.warnings.emplace_back("the family is unknown, and so is its wiring; no chip axis is marked as wired");
    return machine;
  }
  auto preset = preset_for(*machine.family, type.size);
  if (!preset) {
    machine.warnings.push_back(
        fmt::format("the size '{}' is unknown; assumed the wiring of {}", excerpt(type.size), machine.family->largest));
  }
  machine.wiring = preset ? std::move(*preset) : builtin_topology(machine.family->largest).value();
  machine.physical_cores = machine.family->physical_cores;
  for (const NodeIndex chip : machine.wiring.default_ranks()) {
    machine.chips.emplace(static_cast<int>(machine.chips.size()), chip);
  }
  return machine;
}

NeuronMachine from_listing(std::string_view text) {
  if (!read::neuron_ls::recognises(text)) {
    throw Error("expected the output of `neuron-ls`, but found no device in it");
  }
  read::neuron_ls::Instance instance = read::neuron_ls::read_instance(text);
  const read::neuron_ls::Device& first = instance.listing.devices.front();
  NeuronMachine machine;
  machine.description = "the listing";
  machine.size = split_instance_type(instance.listing.instance_type).size;
  machine.family = instance.family;
  machine.listed = true;
  machine.physical_cores =
      instance.family != nullptr ? instance.family->physical_cores : first.cores * (instance.listing.lnc == 2 ? 2 : 1);
  machine.lnc = machine.physical_cores == 2 * first.cores ? 2 : 1;
  if (machine.ids_per_chip() != first.cores) {
    fail_at(first.line, fmt::format("device {} has {} cores, but its family has {}", first.number, first.cores,
                                    machine.physical_cores));
  }
  for (const read::neuron_ls::Device& device : instance.listing.devices) {
    // A container numbers its cores from 0, whichever devices it was given.
    const int chip = device.first_core ? *device.first_core / device.cores : device.number;
    if (!machine.chips.emplace(chip, static_cast<NodeIndex>(machine.chips.size())).second) {
      fail_at(device.line, fmt::format("device {} has the core ids of another", device.number));
    }
  }
  // The other warnings are of rates, which a mesh does not use.
  for (const std::string& warning : instance.topology.warnings()) {
    if (warning.starts_with("the listing")) {
      machine.warnings.push_back(warning);
    }
  }
  machine.wiring = std::move(instance.topology);
  return machine;
}

NeuronMachine identify(std::string_view instance, const MeshOptions& options) {
  std::error_code ignored;
  const bool is_file = instance == "-" || (std::filesystem::exists(instance, ignored) &&
                                           !std::filesystem::is_directory(instance, ignored));
  if (!is_file && instance != "local") {
    return from_name(instance, options);
  }
  const auto text = is_file ? read_file(instance, read::PastedText::max_bytes) : read::discovery::run_neuron_ls();
  if (!text) {
    throw Error("local: neuron-ls is not installed, so no Neuron device can be found; name an instance type");
  }
  try {
    return read::read_even_if_wrapped(*text,
                                      [](std::string_view lines) { return from_listing(without_prefixes(lines)); });
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", is_file ? input_name(instance) : "neuron-ls", error.what()));
  }
}

std::optional<int> lnc_of_runtime() {
  for (const char* name : {"NEURON_LOGICAL_NC_CONFIG", "NEURON_RT_VIRTUAL_CORE_SIZE"}) {
    const char* set = std::getenv(name);
    const std::string_view value = words::trim(set != nullptr ? set : "");
    if (value == "1" || value == "2") {
      return value == "1" ? 1 : 2;
    }
    if (!value.empty()) {
      throw Error(fmt::format("{} must be 1 or 2, not '{}'", name, excerpt(value)));
    }
  }
  return std::nullopt;
}

void choose_lnc(NeuronMachine& machine, std::optional<int> given) {
  const bool possible =
      machine.family != nullptr ? machine.family->has_logical_cores() : machine.physical_cores % 2 == 0;
  if (given == 2 && !possible) {
    throw Error(
        fmt::format("--lnc 2 does not fit {}: only trn2 and trn3 join their cores in pairs", machine.description));
  }
  const auto lnc = given ? given : lnc_of_runtime();
  if (lnc == 2 && !possible) {
    machine.warnings.emplace_back("the runtime's variable asks for logical cores, but these chips have none");
  } else if (lnc) {
    machine.lnc = *lnc;
  } else if (!machine.listed && possible && machine.family != nullptr) {
    machine.warnings.emplace_back(
        "took the ids for physical cores; if the runtime pairs them, as trn2's does by "
        "default, give --lnc 2");
  }
}

}  // namespace

NeuronMachine find_neuron_machine(std::string_view instance, const MeshOptions& options) {
  if (options.lnc && options.lnc != 1 && options.lnc != 2) {
    throw Error(fmt::format("--lnc must be 1 or 2, not {}", *options.lnc));
  }
  if (options.cores_per_chip && options.cores_per_chip < 1) {
    throw Error("--cores-per-chip must be at least 1");
  }
  NeuronMachine machine = identify(instance, options);
  if (options.cores_per_chip && options.cores_per_chip != machine.physical_cores) {
    throw Error(fmt::format("--cores-per-chip {} does not fit {}, whose chips have {} physical cores",
                            *options.cores_per_chip, machine.description, machine.physical_cores));
  }
  choose_lnc(machine, options.lnc);
  return machine;
}

}  // namespace topoplan::planner::meshes
