#include <fmt/format.h>

#include <array>
#include <map>

#include "base/letters.hpp"
#include "model/link_properties.hpp"
#include "model/symptoms.hpp"
#include "read/formats/hwloc/machine.hpp"
#include "topoplan/presets.hpp"

namespace topoplan::read::hwloc {
namespace {

using To = Wire::To;
using Group = std::vector<std::size_t>;

class Completer {
 public:
  Completer(Machine& machine, NodeKind kind) : machine_(machine) {
    for (std::size_t place = 0; place < machine.accelerators.size(); ++place) {
      if (machine.accelerators[place].kind == kind) {
        gpus_.push_back(place);
      }
    }
    if (!gpus_.empty()) {
      first_ = machine.accelerators[gpus_.front()];
    }
    for (const std::size_t gpu : gpus_) {
      if (const auto& model = machine.accelerators[gpu].model; !model || !is(model->name)) {
        first_.model.reset();
      }
    }
  }

  void nvlink(std::optional<NvlinkWiring> wiring) {
    if (gpus_.size() < 2 || has(LinkKind::nvlink) || (first_.model && first_.model->nvlinks == 0)) {
      if (wiring) {
        machine_.warnings.emplace_back("--nvlink has no effect, as the file leaves no NVLink wiring open");
      }
      return;
    }
    const std::string assumed = first_.model ? wire_nvlinks(*first_.model, wiring) : "";
    const std::string_view lead = lead_of(Symptom::nvlinks_not_shown);
    machine_.warnings.push_back(
        assumed.empty() ? fmt::format("{}, so none is assumed; `nvidia-smi topo -m` shows them", lead)
                        : fmt::format("{}; assumed for {} {} GPUs: {}; `nvidia-smi topo -m` shows the real ones", lead,
                                      gpus_.size(), first_.model.value().name, assumed));
  }

  void xgmi() {
    const bool listed = has(LinkKind::xgmi);
    const auto is_guess = [](const Wire& wire) {
      return wire.link.kind == LinkKind::xgmi && wire.link.bandwidth_origin == Origin::assumed;
    };
    const auto guesses =
        static_cast<std::size_t>(std::count_if(machine_.wires.begin(), machine_.wires.end(), is_guess));
    if (gpus_.size() < 2 || (listed && guesses == 0)) {
      return;
    }
    std::string assumed;
    // A matrix that leaves pairs out knows which are wired, and lacks only their rates.
    if (!listed || guesses == gpus_.size() * (gpus_.size() - 1) / 2) {
      const std::vector<Wire> before = machine_.wires;
      std::erase_if(machine_.wires, is_guess);
      if (assumed = wire_xgmi(); assumed.empty()) {
        machine_.wires = before;
      }
    }
    if (assumed.empty() && listed) {
      for (Wire& wire : machine_.wires) {
        wire.link.bandwidth = is_guess(wire) ? hardware::xgmi_mi250 : wire.link.bandwidth;
      }
      assumed = fmt::format("one link of {} for each pair that it lists", to_string(hardware::xgmi_mi250));
    }
    machine_.warnings.push_back(fmt::format("{}; assumed {}; `amd-smi topology` shows the real ones",
                                            lead_of(listed ? Symptom::xgmi_placeholders : Symptom::xgmi_not_shown),
                                            assumed.empty() ? "none" : assumed));
  }

 private:
  [[nodiscard]] bool is(std::string_view model) const { return first_.model && first_.model->name == model; }

  [[nodiscard]] bool has(LinkKind kind) const {
    return std::any_of(machine_.wires.begin(), machine_.wires.end(),
                       [&](const Wire& wire) { return wire.link.kind == kind; });
  }

  void connect(std::size_t from, To kind, std::size_t to, LinkProperties link) {
    link.bandwidth_origin = Origin::assumed;
    machine_.wires.push_back({from, kind, to, link});
  }

  void mesh(const Group& gpus, const LinkProperties& link) {
    for (std::size_t a = 0; a < gpus.size(); ++a) {
      for (std::size_t b = a + 1; b < gpus.size(); ++b) {
        connect(gpus[a], To::accelerator, gpus[b], link);
      }
    }
  }

  std::string copy_preset(std::string_view name) {
    const Topology preset = builtin_topology(name).value();
    for (const Link& link : preset.links()) {
      if (link.from < gpus_.size() && link.to < gpus_.size()) {
        connect(gpus_[link.from], To::accelerator, gpus_[link.to], properties_of(link));
      }
    }
    return fmt::format("the wiring of the preset {}, whose numbering may differ", name);
  }

  /// A card may lack its bridges, but a module's board is always wired.
  [[nodiscard]] bool is_module() const {
    return (is("P100") || is("V100") || is("A100") || is("A800") || first_.model.value().nvls) &&
           !mentions(first_.name, "PCIe");
  }

  /// Says what it assumed, or nothing if it knows no such machine.
  std::string wire_nvlinks(const hardware::GpuModel& model, std::optional<NvlinkWiring> wiring) {
    const int count = static_cast<int>(gpus_.size());
    const bool usually_switched = machine_.shows_nvswitch || model.nvlink_generation >= 5 ||
                                  mentions(first_.name, "SXM3") || (model.nvlink_generation >= 3 && count > 4);
    if (!wiring && !is_module()) {
      return "";
    }
    if (wiring ? wiring == NvlinkWiring::switched : usually_switched) {
      for (const std::size_t gpu : gpus_) {
        connect(gpu, To::hub, nvswitch(machine_, first_), hardware::nvlink(model, model.nvlinks));
      }
      return fmt::format("{} links each to an NVSwitch", model.nvlinks);
    }
    if (machine_.cpus.front().name.starts_with("POWER")) {
      return wire_power(model);
    }
    if (is("V100") && count == 8) {
      return copy_preset("dgx1-v100");
    }
    if (count > 4 || (!wiring && (count < 4 || model.nvlink_generation < 3)) || model.nvlinks < count - 1) {
      return "";
    }
    mesh(gpus_, hardware::nvlink(model, model.nvlinks / (count - 1)));
    return fmt::format("{} for each pair (--nvlink switched if they are part of a larger board)",
                       model.nvlinks / (count - 1));
  }

  /// On POWER8 and POWER9, a GPU's links are split evenly among its CPU and that CPU's other GPUs.
  std::string wire_power(const hardware::GpuModel& model) {
    std::map<std::size_t, Group> sockets;
    for (const std::size_t gpu : gpus_) {
      sockets[machine_.accelerators[gpu].slot.cpu.value_or(0)].push_back(gpu);
    }
    if (std::any_of(sockets.begin(), sockets.end(), [](const auto& socket) { return socket.second.size() > 3; })) {
      return "";
    }
    for (const auto& [cpu, gpus] : sockets) {
      const LinkProperties link = hardware::nvlink(model, model.nvlinks / std::max(static_cast<int>(gpus.size()), 2));
      mesh(gpus, link);
      for (const std::size_t gpu : gpus) {
        connect(gpu, To::cpu, cpu, link);
      }
    }
    return "each is linked to its POWER CPU and to that CPU's other GPUs";
  }

  std::string wire_xgmi() {
    if (is("MI250X") && gpus_.size() == 8) {
      constexpr auto wires = std::to_array<std::array<int, 3>>({{0, 1, 4},
                                                                {2, 3, 4},
                                                                {4, 5, 4},
                                                                {6, 7, 4},  //
                                                                {0, 6, 2},
                                                                {2, 4, 2},
                                                                {0, 2, 1},
                                                                {1, 3, 1},
                                                                {1, 5, 1},
                                                                {3, 7, 1},
                                                                {4, 6, 1},
                                                                {5, 7, 1}});
      for (const auto& [a, b, count] : wires) {
        connect(gpus_[a], To::accelerator, gpus_[b], hardware::link(LinkKind::xgmi, hardware::xgmi_mi250, count));
      }
      return "the 12 wired pairs of an HPE Cray EX235a node of MI250X";
    }
    if (is("MI250") && gpus_.size() == 8) {
      return copy_preset("mi250");
    }
    if (first_.model && first_.model->name.starts_with("MI3") && gpus_.size() <= 8) {
      const LinkProperties link =
          hardware::link(LinkKind::xgmi, hardware::xgmi(*first_.model).bandwidth.value(), is("MI300A") ? 2 : 1);
      mesh(gpus_, link);
      return fmt::format("a full mesh of {} at {} a pair", first_.model->name, to_string(link.bandwidth.value()));
    }
    return "";
  }

  Machine& machine_;
  Group gpus_;
  Accelerator first_;  ///< Without a model unless all share one.
};

}  // namespace

std::size_t nvswitch(Machine& machine, const Accelerator& gpu) {
  const auto found =
      std::find_if(machine.hubs.begin(), machine.hubs.end(), [](const Node& hub) { return hub.id == "nvs0"; });
  if (found != machine.hubs.end()) {
    return found - machine.hubs.begin();
  }
  machine.hubs.push_back({.id = "nvs0",
                          .kind = NodeKind::switch_,
                          .host = machine.host,
                          .name = "NVSwitch",
                          .aggregates = gpu.model && gpu.model->nvls});
  return machine.hubs.size() - 1;
}

void complete_fabric(Machine& machine, std::optional<NvlinkWiring> wiring) {
  Completer(machine, NodeKind::cuda).nvlink(wiring);
  Completer(machine, NodeKind::rocm).xgmi();
  for (std::size_t place = 0; place < machine.accelerators.size(); ++place) {
    const Accelerator& gpu = machine.accelerators[place];
    if (gpu.kind == NodeKind::intel || gpu.kind == NodeKind::neuron || gpu.kind == NodeKind::other) {
      machine.warnings.emplace_back("only PCIe is shown for accelerators other than NVIDIA's and AMD's");
    } else if (gpu.model && (gpu.model->name.starts_with("GH") || gpu.model->name.starts_with("GB"))) {
      machine.wires.push_back({place, To::cpu, gpu.slot.cpu.value_or(0), hardware::nvlink_c2c()});
      machine.warnings.emplace_back("the file does not show NVLink-C2C; added it between each GPU and its Grace CPU");
    }
  }
}

}  // namespace topoplan::read::hwloc
