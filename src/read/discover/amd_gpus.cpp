// The amdgpu driver lists a node for each CPU, GPU or partition of a GPU under /sys/class/kfd.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <map>
#include <tuple>

#include "model/pci_ids.hpp"
#include "read/discover/drivers.hpp"

namespace topoplan::read::discovery {
namespace {

namespace fs = std::filesystem;
using Properties = std::map<std::string, std::uint64_t>;

constexpr std::uint64_t xgmi_type = 11;
constexpr std::uint64_t weight_of_hop = 15;

/// Empty for a GPU that the process's control group denies it.
Properties properties_in(const fs::path& folder) {
  Properties properties;
  std::ifstream file(folder / "properties");
  std::string key;
  for (std::uint64_t value = 0; file >> key >> value;) {
    properties[key] = value;
  }
  return properties;
}

/// Its folders 0, 1, ...
std::vector<fs::path> numbered(const fs::path& parent) {
  std::vector<fs::path> folders;
  for (std::error_code ignored; fs::exists(parent / std::to_string(folders.size()), ignored);) {
    folders.push_back(parent / std::to_string(folders.size()));
  }
  return folders;
}

struct KfdNode {
  std::size_t number = 0;
  fs::path folder;
  Properties properties;
  int unmasked_ordinal = 0;
};

/// Partitions of one GPU differ only in the function, the lowest three bits.
std::string address(Properties& node) {
  const std::uint64_t location = node["location_id"];
  return fmt::format("{:04x}:{:02x}:{:02x}.0", node["domain"], (location >> 8U) & 0xffU, (location >> 3U) & 0x1fU);
}

std::vector<KfdNode> selected(const char* variable, std::vector<KfdNode> nodes, hwloc::Machine& machine) {
  std::vector<std::string> uuids(nodes.size());
  std::transform(nodes.begin(), nodes.end(), uuids.begin(),
                 [](KfdNode& node) { return fmt::format("GPU-{:016x}", node.properties["unique_id"]); });
  std::vector<KfdNode> kept;
  for (const std::size_t place : visible_devices(variable, uuids, machine.warnings)) {
    kept.push_back(std::move(nodes[place]));
  }
  return kept;
}

hwloc::Accelerator gpu_of(KfdNode& node, OnBus on_bus) {
  const auto device = static_cast<std::uint32_t>(node.properties["device_id"]);
  hwloc::Accelerator gpu{.slot = slot_at(on_bus, address(node.properties)),
                         .kind = NodeKind::rocm,
                         .name = std::string(hardware::pci_product(hardware::amd_vendor, device))};
  gpu.model = hardware::find_gpu_model(gpu.name);
  if (const std::uint64_t size = properties_in(node.folder / "mem_banks/0")["size_in_bytes"]; size > 0) {
    gpu.memory = Bytes(size);
  }
  return gpu;
}

/// The partitions of an MI300 report no rate for their links to other GPUs.
LinkProperties xgmi_link(std::uint64_t megabytes, const hwloc::Accelerator& gpu, std::vector<std::string>& warnings) {
  LinkProperties link = hardware::xgmi(gpu.model.value_or(hardware::GpuModel{}));
  if (megabytes > 0) {
    link.bandwidth = Bandwidth(1e6 * static_cast<double>(megabytes));
    link.bandwidth_origin = Origin::reported;
  } else if (!gpu.name.starts_with("MI3")) {
    // Before the MI300, a pair may have one, two or four links.
    link.bandwidth_origin = Origin::assumed;
    warnings.push_back("the driver gives no rate for some xGMI links; assumed " + to_string(link.bandwidth.value()));
  }
  return link;
}

/// The driver lists every pair of a hive, and only the weight tells which are wired.
void add_xgmi(const std::vector<KfdNode>& nodes, const std::map<std::size_t, std::size_t>& gpu_of_node,
              const std::vector<std::size_t>& cpu_nodes, hwloc::Machine& machine) {
  using To = hwloc::Wire::To;
  std::map<std::tuple<std::size_t, To, std::size_t>, std::uint64_t> megabytes;
  for (const KfdNode& node : nodes) {
    for (const fs::path& folder : numbered(node.folder / "io_links")) {
      Properties link = properties_in(folder);
      if (link["type"] != xgmi_type || (link["weight"] > weight_of_hop && link["weight"] % weight_of_hop == 0)) {
        continue;
      }
      const auto include = [&](std::size_t from, To kind, std::size_t to) {
        std::uint64_t& rate = megabytes[{from, kind, to}];
        rate = std::max(rate, link["max_bandwidth"]);
      };
      const std::size_t from = gpu_of_node.at(node.number);
      const auto cpu = std::find(cpu_nodes.begin(), cpu_nodes.end(), link["node_to"]);
      if (const auto to = gpu_of_node.find(link["node_to"]); to != gpu_of_node.end() && to->second != from) {
        include(std::min(from, to->second), To::accelerator, std::max(from, to->second));
      } else if (cpu != cpu_nodes.end()) {
        const std::size_t place = std::min<std::size_t>(cpu - cpu_nodes.begin(), machine.cpus.size() - 1);
        include(from, To::cpu, machine.accelerators[from].slot.cpu.value_or(place));
      }
    }
  }
  for (const auto& [ends, rate] : megabytes) {
    const auto [from, kind, to] = ends;
    machine.wires.push_back({from, kind, to, xgmi_link(rate, machine.accelerators[from], machine.warnings)});
  }
}

}  // namespace

std::string add_amd_gpus(hwloc::Machine& machine, OnBus on_bus, const fs::path& root) {
  const std::vector<fs::path> folders = numbered(root / "sys/class/kfd/kfd/topology/nodes");
  if (folders.empty()) {
    return "/sys/class/kfd lists nothing";
  }
  std::vector<KfdNode> nodes;
  std::vector<std::size_t> cpu_nodes;
  std::map<std::string, std::size_t> numbers;  // By address, before any is hidden.
  for (std::size_t number = 0; number < folders.size(); ++number) {
    if (Properties properties = properties_in(folders[number]); properties["simd_count"] > 0) {
      numbers.emplace(address(properties), numbers.size());
      nodes.push_back({number, folders[number], std::move(properties), static_cast<int>(nodes.size())});
    } else if (properties["cpu_cores_count"] > 0) {
      cpu_nodes.push_back(number);
    }
  }
  const bool partitioned = numbers.size() < nodes.size();
  if (partitioned) {
    machine.warnings.emplace_back("a GPU's partitions share its links, so they are shown as one device");
  }
  nodes = selected("ROCR_VISIBLE_DEVICES", std::move(nodes), machine);
  const char* variable = std::getenv("HIP_VISIBLE_DEVICES") != nullptr ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
  nodes = selected(variable, std::move(nodes), machine);

  const bool masked = std::getenv("ROCR_VISIBLE_DEVICES") != nullptr || std::getenv(variable) != nullptr;
  const bool beside_others = !machine.accelerators.empty();
  std::map<std::string, std::size_t> places;
  std::map<std::size_t, std::size_t> gpu_of_node;
  for (KfdNode& node : nodes) {
    const auto [place, is_new] = places.emplace(address(node.properties), machine.accelerators.size());
    if (is_new) {
      hwloc::Accelerator& gpu = machine.accelerators.emplace_back(gpu_of(node, on_bus));
      gpu.id = fmt::format("{}{}", beside_others ? "rocm" : "gpu", numbers.at(place->first));
      gpu.ordinal = static_cast<int>(gpu_of_node.size());
      gpu.unmasked_ordinal = masked ? std::optional(node.unmasked_ordinal) : std::nullopt;
      gpu.memory = partitioned ? std::nullopt : gpu.memory;
    }
    gpu_of_node[node.number] = place->second;
  }
  add_xgmi(nodes, gpu_of_node, cpu_nodes, machine);
  return "";
}

}  // namespace topoplan::read::discovery
