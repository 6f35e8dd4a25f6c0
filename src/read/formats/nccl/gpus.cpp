#include "read/formats/nccl/gpus.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <tuple>

#include "model/pci_ids.hpp"
#include "read/formats/gpu_option.hpp"

namespace topoplan::read::nccl {
namespace {

/// Other makers' display controllers are those of service processors.
bool looks_like_gpu(const Device& device) {
  const bool other_maker = device.vendor != 0 && device.vendor != 0xffff && device.vendor != hardware::nvidia_vendor &&
                           device.vendor != hardware::amd_vendor;
  return !device.has_children && !device.nic && !other_maker &&
         (is_gpu_class(device.pci_class.value_or(0)) || !hardware::pci_product(device.vendor, device.product).empty());
}

std::optional<NodeKind> kind_shown(const Device& device) {
  if (device.vendor == hardware::amd_vendor || (device.gpu && !(device.gpu->gcn.empty() && device.gpu->xgmi.empty()))) {
    return NodeKind::rocm;
  }
  return device.vendor == hardware::nvidia_vendor || device.gpu ? std::optional(NodeKind::cuda) : std::nullopt;
}

std::optional<hardware::GpuModel> model_by_architecture(const Gpu& gpu, NodeKind kind) {
  if (kind == NodeKind::rocm) {
    // Older versions of RCCL write gfx90a as 910.
    constexpr auto names = std::to_array<std::pair<std::string_view, std::string_view>>(
        {{"906", "MI50"}, {"908", "MI100"}, {"90a", "MI250"}, {"910", "MI250"}, {"94", "MI300X"}, {"95", "MI355X"}});
    const std::string_view gcn = std::string_view(gpu.gcn).substr(gpu.gcn.starts_with("gfx") ? 3 : 0);
    const auto* found =
        std::find_if(names.begin(), names.end(), [&](auto name) { return gcn.starts_with(name.first); });
    return found == names.end() ? std::nullopt : hardware::find_gpu_model(found->second);
  }
  std::optional<hardware::GpuModel> newest;
  for (const hardware::GpuModel& model : hardware::gpu_models()) {
    if (model.nvlinks > 0 && model.compute_capability <= gpu.compute_capability &&
        (!newest || model.compute_capability > newest->compute_capability)) {
      newest = model;
    }
  }
  return newest;
}

FoundGpu identify(const Device& device, const System& system, const LoadOptions& options) {
  FoundGpu gpu{.device = &device, .host = system.cpus[device.cpu].host};
  const std::optional<NodeKind> shown = kind_shown(device);
  gpu.kind = shown.value_or(system.from_rccl ? NodeKind::rocm : NodeKind::cuda);
  gpu.product =
      given_gpu(options, shown) ? std::string_view(options.gpu) : hardware::pci_product(device.vendor, device.product);
  if (!gpu.product.empty()) {
    gpu.model = hardware::gpu_model(gpu.product);
    gpu.kind = gpu.model->kind;
  } else if (device.gpu) {
    gpu.model = model_by_architecture(*device.gpu, gpu.kind);
  }
  return gpu;
}

/// Returns false unless the file gives each GPU of a host a number of its own.
bool take_numbers(std::vector<FoundGpu>& gpus) {
  std::set<std::pair<std::size_t, int>> taken;
  for (FoundGpu& gpu : gpus) {
    const std::optional<Gpu>& listed = gpu.device->gpu;
    const std::optional<int> number = listed ? listed->number : std::nullopt;
    if (!number || !taken.emplace(gpu.host, *number).second) {
      return false;
    }
    gpu.ordinal = *number;
  }
  return true;
}

void number_by_bus(std::vector<FoundGpu>& gpus) {
  std::stable_sort(gpus.begin(), gpus.end(), [](const FoundGpu& a, const FoundGpu& b) {
    return std::tie(a.host, a.device->bus_id) < std::tie(b.host, b.device->bus_id);
  });
  for (std::size_t place = 0; place < gpus.size(); ++place) {
    gpus[place].ordinal = place > 0 && gpus[place - 1].host == gpus[place].host ? gpus[place - 1].ordinal + 1 : 0;
  }
}

}  // namespace

std::vector<FoundGpu> find_gpus(const System& system, const LoadOptions& options, Topology& box) {
  const bool is_dump = std::any_of(system.devices.begin(), system.devices.end(),
                                   [](const Device& device) { return device.gpu.has_value(); });
  std::vector<FoundGpu> gpus;
  for (const Device& device : system.devices) {
    if (device.gpu || (!is_dump && looks_like_gpu(device))) {
      gpus.push_back(identify(device, system, options));
    } else if (looks_like_gpu(device)) {
      box.warn("left out the GPUs that have no <gpu>, as the job did not use them");
    }
    if (device.gpu && device.gpu->partitioned) {
      box.warn("read each GPU that has several <gpu> partitions as one");
    }
  }
  if (!take_numbers(gpus)) {
    number_by_bus(gpus);
    if (is_dump) {
      box.warn("the file does not give each GPU a number of its own; numbered them by PCI address");
    }
  }
  std::sort(gpus.begin(), gpus.end(), [](const FoundGpu& a, const FoundGpu& b) {
    return std::tie(a.host, a.ordinal) < std::tie(b.host, b.ordinal);
  });
  return gpus;
}

}  // namespace topoplan::read::nccl
