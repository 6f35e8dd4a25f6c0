// NCCL lays this file over what it detects: a device is matched by its PCI address, and what the file says of it wins.
// So of a device that NCCL can find we write only what the topology knows, and leave what was assumed to be detected.
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/messages.hpp"
#include "model/hardware.hpp"
#include "model/pci_ids.hpp"
#include "model/runtime_names.hpp"
#include "topoplan/configure.hpp"
#include "write/configure/gpu_links.hpp"
#include "write/configure/nccl_cpu.hpp"
#include "write/configure/nccl_host.hpp"
#include "write/configure/pci_attributes.hpp"

namespace topoplan {
namespace write::configure {
namespace {

using hardware::GpuModel;

constexpr std::size_t most_children = 128;

/// Remembers what the hardware table says of each kind of GPU, since matching a name costs more than writing a GPU.
class GpuCatalogue {
 public:
  struct Entry {
    std::optional<GpuModel> model;
    std::optional<std::uint32_t> pci_device;
  };

  const Entry& look_up(const Node& gpu) {
    const auto [known, is_new] = entries_.try_emplace({gpu.name, gpu.memory});
    if (is_new) {
      known->second = {hardware::find_gpu_model(gpu.name), hardware::pci_device(gpu)};
    }
    return known->second;
  }

 private:
  std::map<std::pair<std::string_view, std::optional<Bytes>>, Entry> entries_;
};

class XmlWriter {
 public:
  XmlWriter(NcclHost shaped, const Host& host, GpuCatalogue& catalogue)
      : host_(std::move(shaped)), catalogue_(catalogue) {
    for (const NodeIndex index : host.nodes) {
      if (is_pci_address(node(index).bus_id) && taken_.insert(node(index).bus_id).second) {
        addresses_[index] = node(index).bus_id;
      }
    }
    finds_gpus_ = std::ranges::all_of(host_.gpus(), [&](NodeIndex gpu) { return addresses_.contains(gpu); });
    is_skeleton_ = finds_gpus_ && std::ranges::any_of(host_.gpus(), [&](NodeIndex gpu) { return is_wired(gpu); }) &&
                   std::ranges::all_of(host_.gpus(), [&](NodeIndex gpu) { return knows_only_model(gpu); });
  }

  Configuration write() && {
    for (std::size_t place = 0; place < host_.cpus().size(); ++place) {
      write_cpu(place);
    }
    if (elements_ > most_elements) {
      throw Error(
          fmt::format("NCCL's parser has room for {} elements, and this host needs {}", most_elements, elements_));
    }
    const bool is_amd = node(host_.gpus().front()).kind == NodeKind::rocm;
    std::string text = fmt::format("<system version=\"{}\">\n", is_amd ? 2 : 1);
    std::vector<std::string> warnings = host_.warnings();
    if (made_up_ > 0) {
      text += "  <!-- Addresses in the domain ffff are made up. Give each GPU and NIC its real one before use. -->\n";
      warnings.insert(warnings.begin(),
                      fmt::format("made up the PCI addresses (ffff:...) of {} GPUs and NICs; NCCL matches devices by "
                                  "address and ignores those "
                                  "until you put in the real ones, or export from `local` or `lstopo --of xml`",
                                  made_up_));
    }
    if (is_amd) {
      warnings.emplace_back("the file is in RCCL's dialect (version 2), which NVIDIA's NCCL refuses");
    }
    return {text + body_ + "</system>\n", warnings};
  }

 private:
  [[nodiscard]] const Node& node(NodeIndex index) const { return host_.node(index); }

  [[nodiscard]] bool is_wired(NodeIndex gpu) const { return !host_.part(gpu).fabric.empty(); }

  /// Then its NVLinks are those usual for its model, and a <gpu> with them would stop NCCL from asking the driver.
  /// RCCL's dumps give real links whose rates alone are assumed, and POWER's wiring is fixed.
  [[nodiscard]] bool knows_only_model(NodeIndex gpu) const {
    const auto is_assumed = [](const Link* link) { return link->bandwidth_origin == Origin::assumed; };
    const auto is_guess = [&](const auto& peer) {
      return node(peer.first).kind != NodeKind::cpu && std::ranges::all_of(peer.second, is_assumed);
    };
    return node(gpu).kind == NodeKind::cuda && catalogue_.look_up(node(gpu)).pci_device &&
           !node(gpu).unmasked_ordinal && std::ranges::all_of(host_.part(gpu).fabric, is_guess);
  }

  /// No machine has the domain ffff. A switch's address is only a name to NCCL, so it may well be made up.
  const std::string& address_of(NodeIndex index) {
    std::string& address = addresses_[index];
    made_up_ += address.empty() && node(index).kind != NodeKind::switch_ ? 1 : 0;
    while (address.empty()) {
      const std::string next = fmt::format("ffff:{:02x}:00.0", ++last_bus_);
      address = taken_.insert(next).second ? next : "";
    }
    return address;
  }

  void line(std::size_t depth, std::string_view text) {
    elements_ += text.starts_with("</") ? 0 : 1;
    body_ += fmt::format("{:{}}{}\n", "", 2 * depth, text);
  }

  void write_children(NodeIndex parent, std::size_t depth) {
    if (host_.part(parent).children.size() > most_children) {
      throw Error(fmt::format("NCCL's parser takes at most {} devices under one CPU or switch", most_children));
    }
    for (const NodeIndex child : host_.part(parent).children) {
      write_device(child, depth);
    }
  }

  /// The numbers of the nodes before any mask if those tell them apart, or else their places.
  [[nodiscard]] int number_among(const std::vector<NodeIndex>& group, NodeIndex member) const {
    std::set<int> ordinals;
    for (const NodeIndex each : group) {
      if (each != no_cpu && visibility_number(node(each))) {
        ordinals.insert(visibility_number(node(each)).value());
      }
    }
    return ordinals.size() == group.size() ? visibility_number(node(member)).value()
                                           : static_cast<int>(std::ranges::find(group, member) - group.begin());
  }

  void write_cpu(std::size_t place) {
    const NodeIndex cpu = host_.cpus()[place];
    const std::string mask = cpu == no_cpu ? "" : affinity_mask(node(cpu).cores);
    line(1, fmt::format("<cpu numaid=\"{}\"{} {}>", number_among(host_.cpus(), cpu),
                        mask.empty() ? "" : fmt::format(" affinity=\"{}\"", mask), make_attributes(host_, cpu)));
    write_children(cpu, 2);
    line(1, "</cpu>");
  }

  void note_origin(const Link& link) {
    if (link.bandwidth_origin == Origin::assumed) {
      host_.warn("some rates in the file are assumed, and NCCL will prefer them to those that it detects; check them");
    }
  }

  std::string slot_attributes(const Link* uplink) {
    if (uplink == nullptr || !uplink->bandwidth) {
      return {};
    }
    const PcieSlot slot = nearest_slot(*uplink->bandwidth, uplink->generation);
    if (finds_gpus_ && uplink->bandwidth_origin == Origin::assumed) {
      return slot.lanes == 16 ? "" : fmt::format(R"( link_width="{}")", slot.lanes);  // Only x16 is ever assumed.
    }
    note_origin(*uplink);
    if (differ(slot.rate, *uplink->bandwidth, 0.03)) {
      host_.warn(fmt::format("no PCIe link runs at {}; wrote the nearest, {}", to_string(*uplink->bandwidth),
                             to_string(slot.rate)));
    }
    return fmt::format(R"( link_speed="{}" link_width="{}")", slot.speed, slot.lanes);
  }

  /// Such as a container's eth0, which NCCL lists right under a CPU.
  [[nodiscard]] bool is_off_pci(NodeIndex index) const {
    const Link* uplink = host_.part(index).uplink;
    return finds_gpus_ && node(index).kind == NodeKind::nic && node(index).bus_id.empty() && uplink != nullptr &&
           uplink->bandwidth_origin == Origin::assumed &&
           (node(uplink->from).kind == NodeKind::cpu || node(uplink->to).kind == NodeKind::cpu);
  }

  void write_device(NodeIndex index, std::size_t depth) {
    const Node& device = node(index);
    const std::string label = device.name.empty() ? "" : fmt::format(" label=\"{}\"", attribute_text(device.name));
    if (is_off_pci(index)) {
      write_nic(index, label, depth);
      return;
    }
    const std::string start = fmt::format("<pci busid=\"{}\"", address_of(index));
    const std::string slot = slot_attributes(host_.part(index).uplink);
    if (device.kind == NodeKind::switch_) {
      line(depth, fmt::format("{} class=\"0x060400\"{}>", start, slot));
      write_children(index, depth + 1);
    } else if (device.kind == NodeKind::nic) {
      line(depth, fmt::format("{} class=\"0x020000\"{}{}>", start, slot, label));
      if (!host_.part(index).cables.empty()) {
        write_nic(index, "", depth + 1);
      }
    } else {
      const std::uint32_t vendor = device.kind == NodeKind::cuda ? hardware::nvidia_vendor : hardware::amd_vendor;
      const std::optional<std::uint32_t> product = catalogue_.look_up(device).pci_device;
      line(depth, fmt::format(R"({} class="{}" vendor="{:#06x}"{}{}>)", start, gpu_class(index), vendor,
                              product ? fmt::format(" device=\"{:#06x}\"", *product) : "", slot));
      if (!is_skeleton_) {
        write_gpu(index, depth + 1);
      }
    }
    line(depth, "</pci>");
  }

  /// NCCL would prefer what a <net> with a name says to what it detects. One without is only for reading back.
  void write_nic(NodeIndex nic, std::string_view label, std::size_t depth) {
    const std::vector<const Link*>& cables = host_.part(nic).cables;
    const std::vector<std::string>& names = node(nic).rdma_ports;
    line(depth, fmt::format("<nic{}>", label));
    for (std::size_t port = 0; port < cables.size(); ++port) {
      if (cables[port]->status != LinkStatus::active) {
        line(depth + 1, R"(<net net="0"/>)");
      } else if (const auto rate = cables[port]->bandwidth) {
        line(
            depth + 1,
            fmt::format(R"(<net{} speed="{:.0f}"/>)",
                        names.size() == cables.size() ? fmt::format(R"( label="{}")", attribute_text(names[port])) : "",
                        std::clamp(rate->bytes_per_second() * 8 / 1e6, 1.0, 2e9)));
      }
    }
    line(depth, "</nic>");
  }

  [[nodiscard]] std::string_view gpu_class(NodeIndex gpu) const {
    return node(gpu).kind == NodeKind::cuda ? "0x030200" : "0x038000";
  }

  /// The file gives no rate for NVLink or xGMI: it follows from the model, or else from the first with such links.
  std::optional<GpuModel> model_of(NodeIndex gpu) {
    const std::optional<GpuModel> named = catalogue_.look_up(node(gpu)).model;
    const Link* sample = nullptr;
    for (const auto& [far, links] : host_.part(gpu).fabric) {
      sample = links.front()->kind == LinkKind::other ? sample : links.front();
    }
    if (named || sample == nullptr) {
      return named;
    }
    const std::optional<GpuModel> best = model_with(*sample, node(gpu).kind);
    if (best) {
      host_.warn(fmt::format(
          "the GPU's model is unknown; wrote the architecture of the {}, whose links fit; set it with --gpu",
          best->name));
    }
    return best;
  }

  void write_gpu(NodeIndex gpu, std::size_t depth) {
    const std::optional<GpuModel> model = model_of(gpu);
    line(depth, fmt::format("<gpu dev=\"{}\"{}>", number_among(host_.gpus(), gpu),
                            model ? architecture_attribute(*model) : ""));
    int switched = 0;
    for (const auto& [far, links] : host_.part(gpu).fabric) {
      const int count = write_c2c_and_count(gpu, far, model, depth + 1);
      if (node(far).kind == NodeKind::switch_) {
        switched += count;
      } else if (count > 0) {
        const bool to_cpu = node(far).kind == NodeKind::cpu;
        write_peer(gpu, to_cpu ? no_address : address_of(far), count, to_cpu ? "0x068001" : gpu_class(far), depth + 1);
      }
    }
    if (switched > 0 && switched > model.value().nvlinks) {
      throw Error(
          fmt::format("the rate of '{}' to its switch takes {} NVLinks, and the {} has {}; --gpu gives the model",
                      excerpt(node(gpu).id), switched, model.value().name, model.value().nvlinks));
    }
    if (switched > 0) {
      write_peer(gpu, no_address, switched, "0x068000", depth + 1);
    }
    line(depth, "</gpu>");
  }

  /// Returns how many NVLinks or xGMI links lead there.
  int write_c2c_and_count(NodeIndex gpu, NodeIndex far, const std::optional<GpuModel>& model, std::size_t depth) {
    if (node(far).kind == NodeKind::cpu && host_.cpu_above(gpu) != far) {
      host_.refuse(gpu, far, "a GPU can be linked only to the CPU above it");
    }
    int count = 0;
    for (const Link* link : host_.part(gpu).fabric.at(far)) {
      note_origin(*link);
      if (link->kind == LinkKind::other) {
        line(depth, fmt::format(R"(<c2c bw="{:.0f}" count="1"/>)", link->bandwidth.value().bytes_per_second() / 1e6));
      } else if (const std::optional<int> lanes = model ? lanes_of(*link, *model) : std::nullopt) {
        count += *lanes;
      } else {
        host_.refuse(gpu, far, "it counts links whose rate follows from the GPU's model, and no count gives this rate");
      }
    }
    return count;
  }

  void write_peer(NodeIndex gpu, std::string_view target, int count, std::string_view kind, std::size_t depth) {
    line(depth, fmt::format(R"(<{} target="{}" count="{}" tclass="{}"/>)",
                            node(gpu).kind == NodeKind::cuda ? "nvlink" : "xgmi", target, count, kind));
  }

  /// What NVML reports for a peer that is not on the PCI bus.
  static constexpr std::string_view no_address = "fffffff:ffff:ff";

  NcclHost host_;
  GpuCatalogue& catalogue_;
  std::map<NodeIndex, std::string> addresses_;
  std::set<std::string> taken_;
  bool finds_gpus_ = false;  ///< NCCL will, as they all have their real addresses.
  bool is_skeleton_ = false;
  int last_bus_ = 0;
  int made_up_ = 0;
  std::size_t elements_ = 1;
  std::string body_;
};

}  // namespace
}  // namespace write::configure

Configuration nccl_topology(const Topology& topology) {
  const Hosts hosts(topology);
  const std::vector<Seat> seats = find_seats(topology);
  const auto links = hosts.links(topology);
  write::configure::GpuCatalogue catalogue;
  const auto file_of = [&](const Host& host, const std::vector<const Link*>& own) {
    return write::configure::XmlWriter({topology, seats, host, own}, host, catalogue).write();
  };
  Configuration file = links.empty() ? file_of({}, {}) : file_of(hosts.all().front(), links.front());
  for (std::size_t host = 1; host < links.size(); ++host) {
    if (file_of(hosts.all()[host], links[host]).text != file.text) {
      throw Error(
          fmt::format("NCCL's topology file describes one host, and '{}' differs from '{}'; choose with --hosts",
                      excerpt(hosts.all()[host].name), excerpt(hosts.all().front().name)));
    }
  }
  if (links.size() > 1) {
    file.warnings.emplace_back("the file describes one host and serves them all; NCCL takes no network from it");
  }
  return file;
}

}  // namespace topoplan
