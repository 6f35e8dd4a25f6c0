#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <map>
#include <utility>

#include "model/symptoms.hpp"
#include "read/discover/drivers.hpp"
#include "read/discover/nvidia_health.hpp"

namespace topoplan::read::discovery {
namespace {

using To = hwloc::Wire::To;
using nvml::success;

struct Gpu {
  nvml::Device handle = nullptr;
  std::string uuid{};
  hwloc::Accelerator device{};
};

std::string address(const nvml::PciInfo& pci) {
  return fmt::format("{:04x}:{:02x}:{:02x}.0", pci.domain, pci.bus, pci.device);
}

class NvmlSurvey {
 public:
  NvmlSurvey(hwloc::Machine& machine, OnBus on_bus) : machine_(machine), on_bus_(on_bus) {}
  NvmlSurvey(const NvmlSurvey&) = delete;
  NvmlSurvey& operator=(const NvmlSurvey&) = delete;
  ~NvmlSurvey() {
    if (started_) {
      NVML(library_, nvmlShutdown);
    }
  }

  std::string run() {
    if (!library_.opened()) {
      return "libnvidia-ml.so.1 cannot be opened";
    }
    unsigned count = 0;
    nvml::Status status = NVML(library_, nvmlInit_v2);
    started_ = status == success;
    if (status = started_ ? NVML(library_, nvmlDeviceGetCount_v2, &count) : status; status != success) {
      return "NVML says: " + library_.describe(status);
    }
    for (unsigned index = 0; index < count; ++index) {
      read_gpu(index);
    }
    select();
    for (std::size_t gpu = 0; gpu < visible_.size(); ++gpu) {
      add_links(gpu);
    }
    check_peer_access();
    check_health();
    return "";
  }

 private:
  void warn(std::string warning) { machine_.warnings.push_back(std::move(warning)); }

  void read_gpu(unsigned index) {
    Gpu gpu;
    nvml::PciInfo pci;
    nvml::Status status = NVML(library_, nvmlDeviceGetHandleByIndex_v2, index, &gpu.handle);
    if (status = status == success ? NVML(library_, nvmlDeviceGetPciInfo_v3, gpu.handle, &pci) : status;
        status != success) {
      warn(fmt::format("{}: gpu{} is left out; NVML says: {}", lead_of(Symptom::gpu_lost), index,
                       library_.describe(status)));
      return;
    }
    std::array<char, nvml::text_size + 1> name{};
    std::array<char, nvml::text_size + 1> uuid{};
    NVML(library_, nvmlDeviceGetName, gpu.handle, name.data(), nvml::text_size);
    NVML(library_, nvmlDeviceGetUUID, gpu.handle, uuid.data(), nvml::text_size);
    gpu.uuid = uuid.data();
    gpu.device = {.slot = slot_at(on_bus_, address(pci)),
                  .id = fmt::format("gpu{}", index),
                  .ordinal = static_cast<int>(index),
                  .name = name.data(),
                  .model = hardware::find_gpu_model(name.data())};
    if (nvml::Memory memory;
        NVML(library_, nvmlDeviceGetMemoryInfo, gpu.handle, &memory) == success && memory.total > 0) {
      gpu.device.memory = Bytes(memory.total);
    }
    all_.push_back(std::move(gpu));
  }

  /// An idle GPU lowers its generation but keeps its width, so this takes the highest and the current.
  void read_pcie(Gpu& gpu) {
    unsigned generation = 0;
    unsigned lanes = 0;
    unsigned most_lanes = 0;
    if (NVML(library_, nvmlDeviceGetMaxPcieLinkGeneration, gpu.handle, &generation) != success ||
        NVML(library_, nvmlDeviceGetCurrPcieLinkWidth, gpu.handle, &lanes) != success || generation < 1 ||
        generation > 6 || lanes == 0) {
      return;
    }
    gpu.device.slot.generation = static_cast<int>(generation);
    gpu.device.slot.rate = hardware::pcie(static_cast<int>(generation), static_cast<int>(lanes)).bandwidth;
    if (NVML(library_, nvmlDeviceGetMaxPcieLinkWidth, gpu.handle, &most_lanes) == success && lanes < most_lanes) {
      warn(fmt::format("{} runs on {} of its {} PCIe lanes", gpu.device.id, lanes, most_lanes));
    }
  }

  /// CUDA counts by PCI address, but unless told otherwise puts what it takes for the fastest GPUs first.
  void sort_as_cuda() {
    std::sort(all_.begin(), all_.end(),
              [](const Gpu& a, const Gpu& b) { return a.device.slot.bus_id < b.device.slot.bus_id; });
    const char* order = std::getenv("CUDA_DEVICE_ORDER");
    const auto differ = [](const Gpu& a, const Gpu& b) { return a.device.name != b.device.name; };
    if ((order == nullptr || std::string_view(order) != "PCI_BUS_ID") &&
        std::adjacent_find(all_.begin(), all_.end(), differ) != all_.end()) {
      const auto speed = [](const Gpu& gpu) { return gpu.device.model ? gpu.device.model->gflops : 0; };
      std::stable_sort(all_.begin(), all_.end(), [&](const Gpu& a, const Gpu& b) { return speed(a) > speed(b); });
      warn(
          "the GPUs differ, and CUDA's order is assumed to be by peak GFLOPS; set CUDA_DEVICE_ORDER=PCI_BUS_ID to be "
          "sure");
    }
  }

  void select() {
    sort_as_cuda();
    std::vector<std::string> uuids(all_.size());
    std::transform(all_.begin(), all_.end(), uuids.begin(), [](const Gpu& gpu) { return gpu.uuid; });
    bool renumbered = false;
    for (const std::size_t place : visible_devices("CUDA_VISIBLE_DEVICES", uuids, machine_.warnings)) {
      Gpu gpu = all_[place];
      read_pcie(gpu);
      const int ordinal = static_cast<int>(visible_.size());
      renumbered |= std::exchange(gpu.device.ordinal, ordinal) != ordinal;
      // What we write for CUDA asks it to count by PCI address.
      const auto comes_first = [&](const Gpu& other) { return other.device.slot.bus_id < gpu.device.slot.bus_id; };
      if (const auto number = static_cast<int>(std::count_if(all_.begin(), all_.end(), comes_first));
          number != ordinal || std::getenv("CUDA_VISIBLE_DEVICES") != nullptr) {
        gpu.device.unmasked_ordinal = number;
      }
      machine_.accelerators.push_back(gpu.device);
      visible_.push_back(std::move(gpu));
    }
    if (renumbered) {
      warn("ids such as gpu0 are nvidia-smi's; ordinals and the order of ranks are CUDA's, which differ here");
    }
  }

  /// Nothing if the GPU has no such link.
  [[nodiscard]] std::optional<bool> is_up(const Gpu& gpu, unsigned link) const {
    std::optional<unsigned> state = library_.field(gpu.handle, nvml::field_link_state, link);
    if (unsigned old = 0; !state && NVML(library_, nvmlDeviceGetNvLinkState, gpu.handle, link, &old) == success) {
      state = old;
    }
    return state ? std::optional(*state == nvml::link_active || *state == nvml::link_asleep) : std::nullopt;
  }

  /// Nothing for a GPU that is hidden from this process.
  std::optional<std::pair<To, std::size_t>> far_end(const Gpu& gpu, unsigned link) {
    int type = -1;
    NVML(library_, nvmlDeviceGetNvLinkRemoteDeviceType, gpu.handle, link, &type);
    nvml::PciInfo pci;
    const bool addressed = NVML(library_, nvmlDeviceGetNvLinkRemotePciInfo_v2, gpu.handle, link, &pci) == success;
    const std::string peer = addressed ? address(pci) : "none";
    const auto is_peer = [&](const Gpu& other) { return other.device.slot.bus_id == peer; };
    if (type == nvml::remote_switch) {
      return std::pair(To::hub, hub_of(gpu));
    }
    if (const auto found = std::find_if(visible_.begin(), visible_.end(), is_peer); found != visible_.end()) {
      return std::pair(To::accelerator, first_ + (found - visible_.begin()));
    }
    if (type == nvml::remote_gpu || std::any_of(all_.begin(), all_.end(), is_peer) ||
        std::any_of(on_bus_.begin(), on_bus_.end(), [&](const auto& other) { return other.slot.bus_id == peer; })) {
      return std::nullopt;
    }
    if (type == nvml::remote_cpu || machine_.cpus.front().name.starts_with("POWER")) {
      return std::pair(To::cpu, gpu.device.slot.cpu.value_or(0));
    }
    warn("NVML does not say what some NVLinks lead to; as it is no GPU, assumed an NVSwitch");
    return std::pair(To::hub, hub_of(gpu));
  }

  /// GPUs of any hosts share an NVLink domain if both their cluster and their clique are the same.
  std::size_t hub_of(const Gpu& gpu) {
    const nvml::FabricInfo fabric = fabric_of(library_, gpu.handle);
    if (fabric.state != nvml::fabric_completed || fabric.status != success ||
        fabric.cluster == nvml::FabricInfo().cluster) {
      return hwloc::nvswitch(machine_, gpu.device);
    }
    const std::string id = fmt::format("nvl-{:02x}-{}", fmt::join(fabric.cluster, ""), fabric.clique);
    auto& hubs = machine_.hubs;
    const std::size_t place =
        std::find_if(hubs.begin(), hubs.end(), [&](const Node& hub) { return hub.id == id; }) - hubs.begin();
    if (place == hubs.size()) {
      hubs.push_back({.id = id,
                      .kind = NodeKind::switch_,
                      .name = "NVL72",
                      .aggregates = gpu.device.model && gpu.device.model->nvls});
      warn("the GPUs are in an NVLink domain that spans hosts, whose size NVML does not give; assumed an NVL72");
    }
    return place;
  }

  /// By the data sheet. Nothing if neither the model nor the links' version is known.
  [[nodiscard]] std::optional<LinkProperties> nominal_links(const Gpu& gpu, unsigned link, int count) const {
    // Old drivers count versions otherwise than new ones, so a known model is the better witness.
    if (const auto& model = gpu.device.model; model && model->nvlinks > 0) {
      return hardware::nvlink(*model, count);
    }
    unsigned version = 0;
    NVML(library_, nvmlDeviceGetNvLinkVersion, gpu.handle, link, &version);
    const bool known = version > 0 && version < nvml::nvlink_generations.size();
    return known ? std::optional(hardware::nvlink(nvml::nvlink_generations.at(version), count)) : std::nullopt;
  }

  /// A link that sleeps may report no speed.
  [[nodiscard]] std::optional<Bandwidth> speed_of(const Gpu& gpu, unsigned link) const {
    unsigned megabytes = library_.field(gpu.handle, nvml::field_link_speed, link).value_or(0);
    megabytes = megabytes > 0 ? megabytes : library_.field(gpu.handle, nvml::field_common_link_speed).value_or(0);
    return megabytes > 0 ? std::optional(Bandwidth(1e6 * megabytes)) : std::nullopt;
  }

  LinkProperties nvlinks(const Gpu& gpu, const std::vector<unsigned>& links) {
    const auto count = static_cast<int>(links.size());
    const std::optional<LinkProperties> nominal = nominal_links(gpu, links.front(), count);
    LinkProperties bundle = nominal.value_or(hardware::assumed(hardware::nvlink(2, count)));
    const Bandwidth usual = bundle.bandwidth.value() * (1.0 / count);
    Bandwidth total;
    for (const unsigned link : links) {
      const std::optional<Bandwidth> speed = speed_of(gpu, link);
      const bool is_usual = !speed || (nominal && hardware::is_nominal(*speed, usual));
      total = total + (is_usual ? usual : *speed);
      bundle.bandwidth_origin = is_usual ? bundle.bandwidth_origin : Origin::reported;
    }
    bundle.bandwidth = bundle.bandwidth_origin == Origin::reported ? total : bundle.bandwidth;
    bundle.generation = nominal ? bundle.generation : std::nullopt;
    if (bundle.bandwidth_origin == Origin::assumed) {
      warn(fmt::format("the NVLink generation is not known; assumed {} a link", to_string(usual)));
    }
    return bundle;
  }

  void add_links(std::size_t place) {
    const Gpu& gpu = visible_[place];
    const std::size_t self = first_ + place;
    std::map<std::pair<To, std::size_t>, std::vector<unsigned>> bundles;
    unsigned working = 0;
    std::vector<unsigned> down;
    // The count of links says nothing of their numbers, which may have gaps.
    for (unsigned link = 0; link < nvml::max_links; ++link) {
      if (const std::optional<bool> up = is_up(gpu, link); up && !*up) {
        down.push_back(link);
      } else if (up) {
        ++working;
        if (const auto end = far_end(gpu, link)) {
          bundles[*end].push_back(link);
        }
      }
    }
    for (const auto& [end, links] : bundles) {
      const bool to_gpu = end.first == To::accelerator;
      if (!to_gpu || end.second > self) {
        hwloc::Wire& wire = machine_.wires.emplace_back(hwloc::Wire{self, end.first, end.second, nvlinks(gpu, links)});
        if (is_divided(library_, gpu.handle) ||
            (to_gpu && is_divided(library_, visible_[end.second - first_].handle))) {
          wire.link.status = LinkStatus::unsupported;
        }
      }
    }
    // Some models list ports that they never use, as an H800 does.
    const unsigned expected = gpu.device.model && gpu.device.model->nvlinks > 0
                                  ? gpu.device.model->nvlinks
                                  : library_.field(gpu.handle, nvml::field_link_count).value_or(nvml::max_links);
    if (!down.empty() && working < expected) {
      warn(working > 0 ? fmt::format("{} has inactive NVLinks: {}", gpu.device.id, fmt::join(down, ", "))
                       : "some GPUs have no active NVLink, as is usual for cards without a bridge");
    }
    if (library_.field(gpu.handle, nvml::field_c2c_link_count).value_or(0) > 0) {
      machine_.wires.push_back({self, To::cpu, gpu.device.slot.cpu.value_or(0), hardware::nvlink_c2c()});
    }
  }

  /// Access that is allowed says nothing of the wiring, and adds no link. Without it, a pair's NVLinks are of no use.
  void check_peer_access() {
    std::vector<std::string> denied;
    for (std::size_t a = 0; a < visible_.size(); ++a) {
      for (std::size_t b = a + 1; b < visible_.size(); ++b) {
        int status = nvml::p2p_ok;
        if (NVML(library_, nvmlDeviceGetP2PStatus, visible_[a].handle, visible_[b].handle, nvml::p2p_read, &status) !=
                success ||
            status == nvml::p2p_ok || status == nvml::p2p_unknown) {
          continue;
        }
        denied.push_back(visible_[a].device.id + "-" + visible_[b].device.id);
        for (hwloc::Wire& wire : machine_.wires) {
          if (wire.from == first_ + a && wire.kind == To::accelerator && wire.to == first_ + b) {
            wire.link.status = LinkStatus::unsupported;
          }
        }
        machine_.wires.push_back(
            {first_ + a, To::accelerator, first_ + b, {.kind = LinkKind::pcie, .status = LinkStatus::unsupported}});
      }
    }
    if (!denied.empty()) {
      warn(fmt::format("these pairs have no peer access, so copies between them pass through host memory: {}",
                       fmt::join(denied, ", ")));
    }
  }

  /// A mask that names MIG instances leaves no whole GPU, and the reason must still be told.
  void check_health() {
    std::map<GpuTrouble, std::vector<std::string>> affected;
    for (const Gpu& gpu : visible_.empty() ? all_ : visible_) {
      for (const GpuTrouble& trouble : troubles_of(library_, gpu.handle)) {
        affected[trouble].push_back(gpu.device.id);
      }
    }
    for (const auto& [trouble, ids] : affected) {
      warn(fmt::format("{}: {}: {}", lead_of(trouble.symptom), fmt::join(ids, ", "), trouble.cause));
    }
  }

  hwloc::Machine& machine_;
  OnBus on_bus_;
  std::size_t first_ = machine_.accelerators.size();
  NvmlLibrary library_;
  bool started_ = false;
  std::vector<Gpu> all_;
  std::vector<Gpu> visible_;
};

}  // namespace

std::string add_nvidia_gpus(hwloc::Machine& machine, OnBus on_bus) { return NvmlSurvey(machine, on_bus).run(); }

}  // namespace topoplan::read::discovery
