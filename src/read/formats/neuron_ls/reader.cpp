#include "read/formats/neuron_ls/reader.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "model/presets/box_builder.hpp"

namespace topoplan::read::neuron_ls {
namespace {

bool lists(const Device& device, int neighbour) {
  return std::binary_search(device.neighbours.begin(), device.neighbours.end(), neighbour);
}

/// Several ranks may each have printed the listing.
void sort_and_check(std::vector<Device>& devices, Topology& box) {
  std::map<int, Device> by_number;
  for (Device& device : devices) {
    std::sort(device.neighbours.begin(), device.neighbours.end());
    device.neighbours.erase(std::unique(device.neighbours.begin(), device.neighbours.end()), device.neighbours.end());
    if (device.cores == 0 || lists(device, device.number)) {
      fail_at(device.line, fmt::format("device {} {}", device.number,
                                       device.cores == 0 ? "has no cores" : "is connected to itself"));
    }
    if (const Device& first = devices.front(); device.cores != first.cores || device.memory != first.memory) {
      fail_at(device.line, fmt::format("device {} differs from that on line {} in its cores or memory, but an "
                                       "instance's chips are all alike",
                                       device.number, first.line));
    }
    const Device& earlier = by_number.emplace(device.number, device).first->second;
    if (earlier.neighbours != device.neighbours || earlier.pci_address != device.pci_address) {
      fail_at(device.line, fmt::format("device {} differs from that on line {}; keep one machine's listing",
                                       device.number, earlier.line));
    }
  }
  if (by_number.size() < devices.size()) {
    box.warn("the text lists devices more than once, which was read as one machine; --nodes makes a cluster");
  }
  devices.clear();
  for (const auto& [number, device] : by_number) {
    for (const int neighbour : device.neighbours) {
      if (const auto other = by_number.find(neighbour); other != by_number.end() && !lists(other->second, number)) {
        fail_at(device.line, fmt::format("device {} is connected to {}, but line {} lacks the way back", number,
                                         neighbour, other->second.line));
      }
    }
    devices.push_back(device);
  }
}

const NeuronFamily* family_of(const Listing& listing, Topology& box) {
  if (const NeuronFamily* named = find_neuron_family(split_instance_type(listing.instance_type).family)) {
    return named;
  }
  std::size_t widest = 0;
  for (const Device& device : listing.devices) {
    widest = std::max(widest, device.neighbours.size());
  }
  // Inferentia2 and Trainium have the same cores and memory, but only a torus has more than two neighbours.
  for (const std::string_view name : {"inf1", widest == 1 || widest == 2 ? "inf2" : "trn1", "trn2", "trn3"}) {
    const NeuronFamily* family = find_neuron_family(name);
    const Device& device = listing.devices.front();
    if (device.memory == 1_GiB * family->chip->memory_gib &&
        (device.cores == family->physical_cores ||
         (family->has_logical_cores() && 2 * device.cores == family->physical_cores))) {
      box.warn(fmt::format("the listing names no known instance type; assumed {} by its chips{}", name,
                           widest == 0 && name == "trn1" ? " (inf2 looks the same)" : ""));
      return family;
    }
  }
  box.warn("the listing's chips are of no known family; assumed the links of Trainium2");
  return nullptr;
}

std::string full_address(const std::string& address) {
  return words::lower(std::count(address.begin(), address.end(), ':') == 1 ? "0000:" + address : address);
}

void add_chips(Instance& instance) {
  for (const Device& device : instance.listing.devices) {
    Node node{.id = fmt::format("neuron{}", device.number),
              .kind = NodeKind::neuron,
              .host = BoxBuilder::host,
              .ordinal = device.number,
              .memory = device.memory};
    node.bus_id = full_address(device.pci_address);
    if (instance.family != nullptr) {
      node.name = instance.family->chip->name;
      node.gflops = instance.family->chip->gflops;
    }
    instance.topology.add_node(std::move(node));
  }
}

void add_host(const std::vector<Device>& devices, int generation, Topology& box) {
  constexpr std::size_t most_numa_nodes = 64;
  std::map<std::optional<int>, NodeIndex> cpus;
  for (const Device& device : devices) {
    cpus[device.numa_node] = 0;
    if (cpus.size() > most_numa_nodes) {
      fail_at(device.line, fmt::format("a listing can have at most {} NUMA nodes", most_numa_nodes));
    }
  }
  const auto first = static_cast<NodeIndex>(box.nodes().size());
  for (auto& [numa_node, cpu] : cpus) {
    const auto ordinal = static_cast<int>(box.nodes().size() - first);
    cpu = box.add_node(
        {.id = fmt::format("cpu{}", ordinal), .kind = NodeKind::cpu, .host = BoxBuilder::host, .ordinal = ordinal});
    for (NodeIndex earlier = first; earlier < cpu; ++earlier) {
      box.add_link(earlier, cpu, hardware::socket_link(generation));
    }
  }
  LinkProperties pcie = hardware::pcie(generation, 8);
  pcie.bandwidth_origin = Origin::assumed;
  for (NodeIndex chip = 0; chip < devices.size(); ++chip) {
    box.add_link(chip, cpus.at(devices[chip].numa_node), pcie);
  }
  box.warn(fmt::format("{}; assumed Gen{} x8 from each chip to {}", lacks_pcie, generation,
                       cpus.size() > 1 ? "its NUMA node" : "one CPU"));
}

void add_neuronlinks(Instance& instance, const hardware::NeuronChip& chip) {
  const std::vector<Device>& devices = instance.listing.devices;
  Topology& box = instance.topology;
  LinkProperties link = hardware::link(LinkKind::neuronlink, chip.link_rate);
  link.bandwidth_origin = Origin::assumed;
  const std::size_t before = box.links().size();
  std::optional<NodeIndex> hub;
  if (instance.family != nullptr && instance.family->series == "trn3" && devices.size() > 1) {
    // A Gen2 server has only four chips. A container may show few of a Gen1 server's.
    const bool gen1 = devices.back().number >= 4 || words::lower(instance.listing.instance_type).ends_with("48xlarge");
    const std::string name(gen1 ? hardware::trn3_gen1_switch : hardware::trn3_gen2_switch);
    hub = box.add_node({.id = "switch0", .kind = NodeKind::switch_, .name = name});
    box.warn("assumed that all the Trainium3 chips share one switch, as AWS describes");
  }
  std::set<int> absent;
  for (NodeIndex from = 0; from < devices.size(); ++from) {
    for (const int neighbour : devices[from].neighbours) {
      const auto to = box.find(fmt::format("neuron{}", neighbour));
      if (!to) {
        absent.insert(neighbour);
      } else if (!hub && from < *to) {
        box.add_link(from, *to, link);
      }
    }
    if (hub) {
      box.add_link(from, *hub, link);
    }
  }
  if (box.links().size() > before) {
    box.warn("AWS does not say whether its NeuronLink figures count one direction or both; assumed both");
  } else if (devices.size() > 1) {
    box.warn("the listing shows no link among its devices, so they are joined by PCIe alone");
  }
  if (!absent.empty()) {
    box.warn(fmt::format("the listing is partial, as in a container: left out the links to unlisted devices ({})",
                         excerpt(fmt::to_string(fmt::join(absent, ", ")))));
  }
}

}  // namespace

bool recognises(std::string_view text) { return shows_json(text) || shows_table(text); }

Instance read_instance(std::string_view text, std::optional<int> pcie_generation) {
  Instance instance;
  instance.listing = shows_table(text) ? read_table(text) : read_json_listing(text);
  sort_and_check(instance.listing.devices, instance.topology);
  instance.family = family_of(instance.listing, instance.topology);
  const hardware::NeuronChip& chip = instance.family != nullptr ? *instance.family->chip : hardware::trainium2;
  add_chips(instance);
  add_host(instance.listing.devices, pcie_generation.value_or(chip.pcie_generation), instance.topology);
  add_neuronlinks(instance, chip);
  return instance;
}

Topology read(std::string_view text, const LoadOptions& options) {
  Topology box = read_instance(text, options.pcie_generation).topology;
  if (!options.gpu.empty() || options.nvlink) {
    box.warn("--gpu and --nvlink have no effect on the output of neuron-ls");
  }
  return box;
}

}  // namespace topoplan::read::neuron_ls
