#include <fmt/format.h>

#include "base/messages.hpp"
#include "base/numbers.hpp"
#include "base/words.hpp"
#include "model/pci_ids.hpp"
#include "model/presets/box_builder.hpp"
#include "read/formats/efa.hpp"
#include "read/formats/hwloc/matrices.hpp"
#include "read/formats/hwloc/nics.hpp"
#include "read/formats/hwloc/processors.hpp"

namespace topoplan::read::hwloc {
namespace {

constexpr int max_depth = 64;
constexpr std::size_t max_cpus = 256;
constexpr std::size_t max_accelerators = 1024;
constexpr std::size_t max_pci_objects = 65'536;

constexpr std::uint32_t nvidia = hardware::nvidia_vendor;
constexpr std::uint32_t amd = hardware::amd_vendor;
constexpr std::uint32_t intel = 0x8086;
constexpr std::uint32_t habana = 0x1da3;

/// The number in the name of an OS device such as "nvml3".
std::optional<std::uint64_t> driver_index(pugi::xml_node device, std::string_view driver) {
  for (const pugi::xml_node child : device.children("object")) {
    if (const std::string_view name = text_of(child, "name"); name.starts_with(driver)) {
      return words::whole_number(name.substr(driver.size()));
    }
  }
  return std::nullopt;
}

/// A plain display adapter of AMD's or Intel's may be a server's console or part of the CPU.
std::optional<NodeKind> accelerator_kind(pugi::xml_node device, PciType type) {
  const bool display = type.device_class >> 8U == 0x03;
  const bool headless = (display && type.device_class != 0x0300) || type.device_class == 0x1200;
  const bool computes = !device
                             .find_child([](pugi::xml_node child) {
                               const std::string_view name = text_of(child, "name");
                               return name.starts_with("opencl") || name.starts_with("rsmi") || name.starts_with("ze");
                             })
                             .empty();
  if (type.vendor == nvidia && display) {
    return NodeKind::cuda;
  }
  if (type.vendor == amd && (headless || computes)) {
    return NodeKind::rocm;
  }
  if (type.vendor == intel && display && (headless || computes) && text_of(device, "pci_busid") != "0000:00:02.0") {
    return NodeKind::intel;
  }
  if (type.vendor == aws::vendor && (type.device & 0xf0ffU) == 0x7064) {
    return NodeKind::neuron;
  }
  return type.vendor == habana ? std::optional(NodeKind::other) : std::nullopt;
}

/// The driver's name, unless only the PCI id or the PCI database's name identifies the model.
std::string name_of(pugi::xml_node device, PciType type) {
  std::vector<std::string> names;
  for (const pugi::xml_node child : device.children("object")) {
    names.emplace_back(info(child, "GPUModel"));
  }
  names.emplace_back(hardware::pci_product(type.vendor, type.device));
  names.emplace_back(info(device, "PCIDevice"));
  for (std::string& name : names) {
    if (const std::size_t open = name.find('['); open != std::string::npos && name.back() == ']') {
      name = name.substr(open + 1, name.size() - open - 2);  // "GA100 [A100 SXM4 40GB]"
    }
  }
  std::erase(names, "");
  const auto known = std::find_if(names.begin(), names.end(),
                                  [](const std::string& name) { return hardware::find_gpu_model(name).has_value(); });
  return known != names.end() ? *known : names.empty() ? "" : names.front();
}

class Parser {
 public:
  Parser(std::string_view text, std::string_view gpu) : document_(text), gpu_(gpu) {}

  Machine run() && {
    const pugi::xml_node top = document_.root().child("object");
    machine_.host = info(top, "HostName").empty() ? info(document_.root(), "HostName") : info(top, "HostName");
    if (machine_.host.empty()) {
      machine_.host = BoxBuilder::host;
    }
    find_cpus(top, 0, "");
    if (machine_.cpus.empty()) {  // Version 1 has no NUMANode on a machine with only one.
      add_memory(top, cpu_name_);
    }
    if (machine_.cpus.empty()) {
      document_.fail(document_.root(), "the hwloc XML shows no processor");
    }
    describe_processors(document_, cores_, machine_.cpus);
    find_devices(top, {}, 0);
    add_accelerators();
    read_matrices(document_, ends_, machine_);
    return std::move(machine_);
  }

 private:
  struct Found {
    pugi::xml_node element;
    Accelerator accelerator;
    std::optional<std::uint64_t> index;
  };

  /// A NUMANode is below its package from version 2 on, and may be above it before.
  void find_cpus(pugi::xml_node object, int depth, std::string_view name) {
    if (depth > max_depth) {
      document_.fail(object, fmt::format("objects can nest at most {} deep", max_depth));
    }
    if (is_package(object)) {
      cpu_name_ = name = info(object, "CPUModel");
    }
    for (const pugi::xml_node child : object.children("object")) {
      find_cpus(child, depth + 1, name);
    }
    if (text_of(object, "type") == "NUMANode") {
      add_memory(object, name.empty() ? cpu_name_ : name);
    }
  }

  /// Memory without cores of its own, such as HBM or CXL, counts towards the cores next to it.
  void add_memory(pugi::xml_node object, std::string_view name) {
    const CpuSet cores = document_.cpuset(object);
    const Bytes memory(static_cast<std::uint64_t>(document_.number(object, "local_memory", 1e16).value_or(0)));
    if (const std::vector<std::size_t> near = cpus_among(cores); !near.empty()) {
      machine_.cpus[near.front()].memory = machine_.cpus[near.front()].memory + memory;
    } else if (cores.any()) {
      if (cores_.size() == max_cpus) {
        document_.fail(object, fmt::format("a machine can have at most {} NUMA domains", max_cpus));
      }
      machine_.cpus.push_back({std::string(name), number_list(cores), memory});
      cores_.push_back(cores);
    }
  }

  [[nodiscard]] std::vector<std::size_t> cpus_among(const CpuSet& cores) const {
    std::vector<std::size_t> found;
    for (std::size_t cpu = 0; cpu < cores_.size(); ++cpu) {
      if ((cores_[cpu] & cores).any()) {
        found.push_back(cpu);
      }
    }
    return found;
  }

  /// `ports` counts the PCI bridges above. Below a root port, each switch is two: an upstream and a downstream port.
  void find_devices(pugi::xml_node object, Slot place, int ports) {
    const std::string_view type = text_of(object, "type");
    if (type == "PCIDev") {
      add_device(object, slot_of(object, place));
    } else if (type == "Bridge" && text_of(object, "bridge_type").starts_with('1')) {
      if (++ports % 2 == 0) {
        machine_.switches.push_back(slot_of(object, place));
        place.above = machine_.switches.size() - 1;
      }
    } else if (is_package(object) || holds_devices(object)) {
      const std::vector<std::size_t> near = cpus_among(document_.cpuset(object));
      if (!near.empty() && (near.size() == 1 || is_package(object))) {
        place.cpu = near.front();
        ends_[text_of(object, "gp_index")] = {Wire::To::cpu, near.front()};
      }
    }
    for (const pugi::xml_node child : object.children("object")) {
      find_devices(child, place, ports);
    }
  }

  static bool holds_devices(pugi::xml_node object) {
    return !object.find_child_by_attribute("type", "Bridge").empty() ||
           !object.find_child_by_attribute("type", "PCIDev").empty();
  }

  Slot slot_of(pugi::xml_node object, Slot place) {
    if (++pci_objects_ > max_pci_objects) {
      document_.fail(object, fmt::format("a machine can have at most {} PCI devices", max_pci_objects));
    }
    place.bus_id = words::lower(text_of(object, "pci_busid"));
    if (const double gigabytes = document_.number(object, "pci_link_speed", 1e6).value_or(0); gigabytes >= 0.001) {
      place.rate = 1_GBps * gigabytes;
    }
    return place;
  }

  /// From "0302 [10de:20b0] [10de:134f] a1".
  [[nodiscard]] PciType type_of(pugi::xml_node device) const {
    const std::string_view text = text_of(device, "pci_type");
    const std::size_t ids = text.find('[');
    const auto field = [&](std::size_t at) {
      const auto value = ids < text.size() && at + 4 < text.size() ? hexadecimal(text.substr(at, 4)) : std::nullopt;
      if (!value) {
        document_.fail(device, fmt::format("pci_type must be like '0302 [10de:20b0] ...', not '{}'", excerpt(text)));
      }
      return *value;
    };
    return {field(0), field(ids + 1), field(ids + 6)};
  }

  void add_device(pugi::xml_node device, const Slot& slot) {
    const PciType type = type_of(device);
    if (text_of(device, "subtype") == "NVSwitch" || (type.vendor == nvidia && type.device_class == 0x0680)) {
      machine_.shows_nvswitch = true;
      ends_[text_of(device, "gp_index")] = {Wire::To::hub, pci_objects_};
    } else if (const auto kind = accelerator_kind(device, type)) {
      if (found_.size() == max_accelerators) {
        document_.fail(device, fmt::format("a machine can have at most {} accelerators", max_accelerators));
      }
      found_.push_back({device,
                        {.slot = slot, .kind = *kind, .name = name_of(device, type), .memory = memory_of(device)},
                        driver_index(device, kind == NodeKind::cuda ? "nvml" : "rsmi")});
    } else if (type.device_class >> 8U == 0x02 || type.device_class == 0x0c06) {
      machine_.nics.push_back(read_nic(device, slot, type, document_.version()));
    }
  }

  /// In KiB. Where a GPU is partitioned, each OS device has only its share, and the model's figure serves.
  static std::optional<Bytes> memory_of(pugi::xml_node device) {
    for (const char* key : {"CUDAGlobalMemorySize", "RSMIVRAMSize", "OpenCLGlobalMemorySize"}) {
      std::vector<std::uint64_t> sizes;
      for (const pugi::xml_node child : device.children("object")) {
        const std::string_view text = info(child, key);
        if (const auto size = words::whole_number(text.substr(0, text.find('K'))); size && *size < 1ULL << 40U) {
          sizes.push_back(*size);
        }
      }
      if (sizes.size() == 1 && sizes.front() > 0) {
        return 1_KiB * sizes.front();
      }
    }
    return std::nullopt;
  }

  /// In their driver's order if it numbered them all, or else by PCI address.
  void add_accelerators() {
    const bool numbered = std::all_of(found_.begin(), found_.end(), [](const Found& one) { return one.index; });
    std::stable_sort(found_.begin(), found_.end(), [&](const Found& a, const Found& b) {
      return std::tuple(a.accelerator.kind, numbered ? a.index : 0, a.accelerator.slot.bus_id) <
             std::tuple(b.accelerator.kind, numbered ? b.index : 0, b.accelerator.slot.bus_id);
    });
    std::map<NodeKind, int> counts;
    for (auto& [element, gpu, index] : found_) {
      const std::size_t place = machine_.accelerators.size();
      gpu.id = fmt::format("{}{}", gpu.kind == NodeKind::neuron ? "neuron" : "gpu", place);
      gpu.ordinal = counts[gpu.kind]++;
      if (!gpu_.empty() && hardware::gpu_model(gpu_).kind == gpu.kind) {
        gpu.name = gpu_;
        gpu.memory.reset();
      }
      gpu.model = hardware::find_gpu_model(gpu.name);
      int partitions = 0;
      ends_[text_of(element, "gp_index")] = {Wire::To::accelerator, place};
      for (const pugi::xml_node child : element.children("object")) {
        ends_[text_of(child, "gp_index")] = {Wire::To::accelerator, place};
        partitions += text_of(child, "name").starts_with("rsmi") ? 1 : 0;
      }
      if (partitions > 1) {
        machine_.warnings.emplace_back("a GPU's partitions share its links, so they are shown as one device");
      }
      machine_.accelerators.push_back(std::move(gpu));
    }
    if (!gpu_.empty() && !counts.contains(hardware::gpu_model(gpu_).kind)) {
      throw Error(fmt::format("--gpu {} does not fit: the file shows no GPU of that maker", gpu_));
    }
  }

  Document document_;
  std::string_view gpu_;
  Machine machine_;
  std::vector<CpuSet> cores_;  ///< Of each of the machine's CPUs.
  std::string_view cpu_name_;  ///< Of the latest package.
  std::vector<Found> found_;
  Ends ends_;
  std::size_t pci_objects_ = 0;
};

}  // namespace

Machine parse(std::string_view text, std::string_view gpu) { return Parser(text, gpu).run(); }

}  // namespace topoplan::read::hwloc
