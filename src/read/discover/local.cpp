#include "read/discover/local.hpp"

#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <fstream>
#include <map>
#include <memory>
#include <system_error>
#include <utility>

#include "read/discover/drivers.hpp"

namespace topoplan::read::discovery {
namespace {

namespace fs = std::filesystem;

void check(int status) {
  if (status != 0) {
    throw Error("hwloc cannot describe this machine: " + std::generic_category().message(errno));
  }
}

struct Description {
  std::string xml;
  bool is_this_system = false;  ///< HWLOC_XMLFILE and HWLOC_FSROOT can describe another.
};

Description ask_hwloc() {
  hwloc_topology_t handle = nullptr;
  check(hwloc_topology_init(&handle));
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(handle, hwloc_topology_destroy);
  // These would start the GPUs' runtimes or look for displays. One that is not installed is an error of no interest.
  for (const char* plugin : {"cuda", "gl", "levelzero", "nvml", "opencl", "rsmi"}) {
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, plugin);
  }
  check(hwloc_topology_set_io_types_filter(handle, HWLOC_TYPE_FILTER_KEEP_ALL));
  check(hwloc_topology_load(handle));
  char* buffer = nullptr;
  int size = 0;
  check(hwloc_topology_export_xmlbuffer(handle, &buffer, &size, 0));
  Description description{buffer, hwloc_topology_is_thissystem(handle) != 0};
  hwloc_free_xmlbuffer(handle, buffer);
  return description;
}

/// The kernel gives InfiniBand's rate in Gb/s and Ethernet's in Mb/s, or -1 if it does not know.
void read_ports(hwloc::Nic& nic, const fs::path& root) {
  const fs::path folder = root / "sys/class" / (nic.rdma ? "infiniband" : "net") / nic.os_name;
  for (std::size_t place = 0; place < nic.ports.size(); ++place) {
    hwloc::Port& port = nic.ports[place];
    double figure = 0;
    std::string state;
    std::ifstream(folder / (nic.rdma ? fmt::format("ports/{}/rate", place + 1) : "speed")) >> figure;
    std::ifstream(folder / "operstate") >> state;
    port.is_down = port.is_down || state == "down";
    if (figure > 0) {
      port.rate = 1_Gbps * (nic.rdma ? figure : figure / 1000);
    }
  }
  std::error_code ignored;
  nic.is_virtual = nic.is_virtual || fs::exists(folder / "device/physfn", ignored);
}

/// Replaces the accelerators on the bus with those that their drivers offer. False if no driver answered.
bool ask_drivers(hwloc::Machine& machine, const fs::path& root) {
  const std::vector<hwloc::Accelerator> on_bus = std::exchange(machine.accelerators, {});
  machine.wires.clear();
  machine.hubs.clear();
  machine.warnings.clear();
  const std::map<NodeKind, std::string> obstacles = {{NodeKind::cuda, add_nvidia_gpus(machine, on_bus)},
                                                     {NodeKind::rocm, add_amd_gpus(machine, on_bus, root)},
                                                     {NodeKind::neuron, add_neuron_chips(machine, on_bus)},
                                                     {NodeKind::intel, "give the output of `xpu-smi topology -m`"},
                                                     {NodeKind::other, "their driver is not known"}};
  bool answered = false;
  for (const auto& [kind, obstacle] : obstacles) {
    const auto count =
        std::count_if(on_bus.begin(), on_bus.end(), [wanted = kind](const auto& one) { return one.kind == wanted; });
    if (count > 0 && !obstacle.empty()) {
      machine.warnings.push_back(
          fmt::format("{} devices on the PCI bus ({}) are left out: {}", to_string(kind), count, obstacle));
    }
    answered |= obstacle.empty();
  }
  return answered;
}

}  // namespace

Topology discover_local(const LoadOptions& options) {
  const Description description = ask_hwloc();
  const char* other_root = std::getenv("HWLOC_FSROOT");
  const fs::path root = other_root == nullptr ? "/" : other_root;
  const bool has_kernel = description.is_this_system || other_root != nullptr;

  hwloc::Machine described = hwloc::parse(description.xml);
  // A card without an interface has no driver, or belongs to another container.
  std::erase_if(described.nics, [](const hwloc::Nic& nic) { return nic.os_name.empty(); });
  if (has_kernel) {
    for (hwloc::Nic& nic : described.nics) {
      read_ports(nic, root);
    }
  }
  if (const char* name = std::getenv("SLURMD_NODENAME"); name != nullptr && description.is_this_system) {
    described.slurm_name = name;
  }
  hwloc::Machine machine = described;
  if (!ask_drivers(machine, root) && !has_kernel) {
    machine = std::move(described);
    hwloc::complete_fabric(machine, std::nullopt);
  }
  if (machine.accelerators.empty()) {
    machine.warnings.emplace_back("no accelerator was found, so the ranks are this machine's CPUs");
  }
  if (!options.gpu.empty() || options.nvlink) {
    machine.warnings.emplace_back("--gpu and --nvlink have no effect on local");
  }
  return hwloc::to_topology(machine, options.pcie_generation);
}

}  // namespace topoplan::read::discovery
