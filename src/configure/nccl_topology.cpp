// NCCL lays this file over what it detects: a device is matched by its PCI address, and what the file says of it wins.
// So we write only what the topology knows, and leave the CPU's model and GPUDirect support to be detected.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "configure/pci_attributes.hpp"
#include "formats/messages.hpp"
#include "topology/hardware.hpp"
#include "topology/pci_ids.hpp"
#include "topoplan/configure.hpp"

namespace topoplan {
namespace configure {
namespace {

using hardware::GpuModel;

/// NCCL holds 256 elements, and needs room to read one more and for the <nic> and <net> that it detects.
constexpr std::size_t most_elements = 240;
constexpr std::size_t most_children = 128;

struct HostPart {
  std::vector<NodeIndex> nodes;
  std::vector<const Link*> links;
};

bool differ(Bandwidth a, Bandwidth b, double by) {
  return std::abs(a.bytes_per_second() - b.bytes_per_second()) > by * b.bytes_per_second();
}

class XmlWriter {
 public:
  XmlWriter(const Topology& topology, const HostPart& host) : topology_(topology) {
    for (const NodeIndex index : host.nodes) {
      add_node(index);
    }
    if (gpus_.empty()) {
      throw Error(
          "NCCL's topology file describes a host's GPUs, and this topology has none; --with gives a fabric its box");
    }
    if (host.nodes.size() > most_elements) {
      throw Error(fmt::format("NCCL's parser has room for {} elements, and the host has {} parts", most_elements,
                              host.nodes.size()));
    }
    for (const Link* link : host.links) {
      add_link(*link);
    }
    check_nvswitches();
    grow_trees();
  }

  Configuration write() && {
    for (std::size_t place = 0; place < cpus_.size(); ++place) {
      write_cpu(place);
    }
    if (elements_ > most_elements) {
      throw Error(
          fmt::format("NCCL's parser has room for {} elements, and this host needs {}", most_elements, elements_));
    }
    const bool is_amd = node(gpus_.front()).kind == NodeKind::rocm;
    std::string text = fmt::format("<system version=\"{}\">\n", is_amd ? 2 : 1);
    if (made_up_ > 0) {
      text += "  <!-- Addresses in the domain ffff are made up. Give each GPU and NIC its real one before use. -->\n";
      warn(fmt::format(
          "made up the PCI addresses (ffff:...) of {} GPUs and NICs; NCCL matches devices by address and ignores those "
          "until you put in the real ones, or export from `local` or `lstopo --of xml`",
          made_up_));
    }
    if (is_amd) {
      warn("the file is in RCCL's dialect (version 2), which NVIDIA's NCCL refuses");
    }
    return {text + body_ + "</system>\n", std::move(warnings_)};
  }

 private:
  struct Part {
    std::vector<std::pair<NodeIndex, const Link*>> pcie{};
    std::vector<NodeIndex> children{};
    std::optional<NodeIndex> cpu{};  ///< Above it, once it is in a tree.
    const Link* uplink = nullptr;
    std::string address{};
    std::map<NodeIndex, std::vector<const Link*>> fabric{};  ///< Of a GPU: NVLink, xGMI and C2C, by their far end.
    std::vector<Bandwidth> ports{};
  };

  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_.nodes()[index]; }

  void warn(std::string warning) {
    if (std::ranges::count(warnings_, warning) == 0) {
      warnings_.push_back(std::move(warning));
    }
  }

  [[noreturn]] void refuse(NodeIndex from, NodeIndex to, std::string_view why) const {
    throw Error(fmt::format("NCCL's topology file cannot hold the link from '{}' to '{}': {}", excerpt(node(from).id),
                            excerpt(node(to).id), why));
  }

  void add_node(NodeIndex index) {
    const Node& added = node(index);
    if (added.kind == NodeKind::cpu) {
      cpus_.push_back(index);
    } else if (is_accelerator(added.kind)) {
      gpus_.push_back(index);
      if ((added.kind != NodeKind::cuda && added.kind != NodeKind::rocm) || added.kind != node(gpus_.front()).kind) {
        throw Error(
            fmt::format("NCCL's topology file holds only NVIDIA's GPUs or only AMD's, and '{}' is of the kind {}",
                        excerpt(added.id), to_string(added.kind)));
      }
    }
    Part& part = parts_[index];
    if (is_pci_address(added.bus_id) && addresses_.insert(added.bus_id).second) {
      part.address = added.bus_id;
    }
  }

  void add_link(const Link& link) {
    const auto [near, far] =
        node(link.from).kind <= node(link.to).kind ? std::pair(link.from, link.to) : std::pair(link.to, link.from);
    const bool from_gpu = is_accelerator(node(near).kind);
    const bool to_cpu = node(far).kind == NodeKind::cpu;
    if (link.status != LinkStatus::active) {
      warn("left out the links that are not active");
    } else if (link.directed) {
      refuse(link.from, link.to, "its links all run both ways");
    } else if (link.kind == LinkKind::network && !from_gpu) {
      for (const NodeIndex end : {near, far}) {
        if (parts_.contains(end) && node(end).kind == NodeKind::nic && link.bandwidth) {
          parts_[end].ports.push_back(*link.bandwidth);
        }
      }
    } else if (node(near).kind == NodeKind::cpu && to_cpu) {
      if (link.bandwidth_origin != Origin::assumed) {
        warn("left out the rate between the CPUs, which NCCL takes from their model");
      }
    } else if (link.kind == LinkKind::pcie && parts_.contains(near) && parts_.contains(far)) {
      parts_[near].pcie.emplace_back(far, &link);
      parts_[far].pcie.emplace_back(near, &link);
    } else if (from_gpu && parts_.contains(near) && is_fabric(link, near, far)) {
      parts_[near].fabric[far].push_back(&link);
      if (is_accelerator(node(far).kind)) {
        parts_[far].fabric[near].push_back(&link);
      }
    } else if (link.kind == LinkKind::nvlink && node(near).kind == NodeKind::switch_) {
      warn("left out the links between NVSwitches, which NCCL takes for one");
    } else {
      refuse(link.from, link.to, fmt::format("it has no place for a link of the kind {} there", to_string(link.kind)));
    }
  }

  [[nodiscard]] bool is_fabric(const Link& link, NodeIndex gpu, NodeIndex far) const {
    const bool to_peer = is_accelerator(node(far).kind) && parts_.contains(far);
    if (node(gpu).kind == NodeKind::rocm) {
      return link.kind == LinkKind::xgmi && to_peer;
    }
    const bool to_cpu = node(far).kind == NodeKind::cpu;
    return (link.kind == LinkKind::nvlink && (to_peer || to_cpu || node(far).kind == NodeKind::switch_)) ||
           (link.kind == LinkKind::other && to_cpu && link.bandwidth);
  }

  /// NCCL knows one NVSwitch, so it would join GPUs that share none.
  void check_nvswitches() const {
    std::optional<std::pair<NodeIndex, std::set<NodeIndex>>> first;
    for (const NodeIndex gpu : gpus_) {
      std::set<NodeIndex> switches;
      for (const auto& [far, links] : parts_.at(gpu).fabric) {
        if (node(far).kind == NodeKind::switch_) {
          switches.insert(far);
        }
      }
      if (switches.empty()) {
        continue;
      }
      first = first ? first : std::pair(gpu, switches);
      if (std::ranges::none_of(switches, [&](NodeIndex each) { return first->second.contains(each); })) {
        throw Error(fmt::format("NCCL's topology file has one NVSwitch for all GPUs, but '{}' and '{}' share none",
                                excerpt(node(first->first).id), excerpt(node(gpu).id)));
      }
    }
  }

  void grow_trees() {
    if (cpus_.empty()) {
      cpus_.push_back(no_cpu);
      warn("the topology has no CPU; made one up");
    }
    for (const NodeIndex cpu : cpus_) {
      parts_[cpu].cpu = cpu;
    }
    for (const NodeIndex cpu : cpus_) {
      grow_from(cpu);
    }
    // Switches go first, so that their devices stay beneath them.
    for (const bool switches : {true, false}) {
      for (auto& [index, part] : parts_) {
        if (!part.cpu && (node(index).kind == NodeKind::switch_ ? !part.pcie.empty() : !switches)) {
          adopt(index);
        }
      }
    }
  }

  /// Every device needs a place in the PCI tree, even one that the topology gives none.
  void adopt(NodeIndex orphan) {
    Part& part = parts_[orphan];
    const auto direct = std::ranges::find_if(cpus_, [&](NodeIndex cpu) { return part.fabric.contains(cpu); });
    if (direct == cpus_.end()) {
      warn("some devices have no PCIe path to a CPU; put them under the first");
    }
    part.cpu = direct == cpus_.end() ? cpus_.front() : *direct;
    parts_[*part.cpu].children.push_back(orphan);
    grow_from(orphan);
  }

  void grow_from(NodeIndex parent) {
    Part& above = parts_[parent];
    for (const auto& [child, link] : above.pcie) {
      if (link == above.uplink) {
        continue;
      }
      if (parts_[child].cpu || (above.cpu != parent && node(parent).kind != NodeKind::switch_)) {
        refuse(parent, child, "its PCIe is a tree of switches under each CPU, with GPUs and NICs as leaves");
      }
      parts_[child].cpu = above.cpu;
      parts_[child].uplink = link;
      above.children.push_back(child);
      grow_from(child);
    }
  }

  /// No machine has the domain ffff. A switch's address is only a name to NCCL, so it may well be made up.
  const std::string& address_of(NodeIndex index) {
    std::string& address = parts_[index].address;
    made_up_ += address.empty() && node(index).kind != NodeKind::switch_ ? 1 : 0;
    while (address.empty()) {
      const std::string next = fmt::format("ffff:{:02x}:00.0", ++last_bus_);
      address = addresses_.insert(next).second ? next : "";
    }
    return address;
  }

  void line(std::size_t depth, std::string_view text) {
    elements_ += text.starts_with("</") ? 0 : 1;
    body_ += fmt::format("{:{}}{}\n", "", 2 * depth, text);
  }

  void write_children(NodeIndex parent, std::size_t depth) {
    if (parts_[parent].children.size() > most_children) {
      throw Error(fmt::format("NCCL's parser takes at most {} devices under one CPU or switch", most_children));
    }
    for (const NodeIndex child : parts_[parent].children) {
      write_device(child, depth);
    }
  }

  /// The ordinals of the nodes if they tell them apart, or else their places.
  [[nodiscard]] int number_among(const std::vector<NodeIndex>& group, NodeIndex member) const {
    std::set<int> ordinals;
    for (const NodeIndex each : group) {
      if (each != no_cpu && node(each).ordinal) {
        ordinals.insert(*node(each).ordinal);
      }
    }
    return ordinals.size() == group.size() ? *node(member).ordinal
                                           : static_cast<int>(std::ranges::find(group, member) - group.begin());
  }

  void write_cpu(std::size_t place) {
    const NodeIndex cpu = cpus_[place];
    const std::string mask = cpu == no_cpu ? "" : affinity_mask(node(cpu).cores);
    line(1, fmt::format("<cpu numaid=\"{}\"{}>", number_among(cpus_, cpu),
                        mask.empty() ? "" : fmt::format(" affinity=\"{}\"", mask)));
    write_children(cpu, 2);
    line(1, "</cpu>");
  }

  void note_origin(const Link& link) {
    if (link.bandwidth_origin == Origin::assumed) {
      warn("some rates in the file are assumed, and NCCL will prefer them to those that it detects; check them");
    }
  }

  std::string slot_attributes(const Link* uplink) {
    if (uplink == nullptr || !uplink->bandwidth) {
      return {};
    }
    note_origin(*uplink);
    const PcieSlot slot = nearest_slot(*uplink->bandwidth, uplink->generation);
    if (differ(slot.rate, *uplink->bandwidth, 0.03)) {
      warn(fmt::format("no PCIe link runs at {}; wrote the nearest, {}", to_string(*uplink->bandwidth),
                       to_string(slot.rate)));
    }
    return fmt::format(R"( link_speed="{}" link_width="{}")", slot.speed, slot.lanes);
  }

  void write_device(NodeIndex index, std::size_t depth) {
    const Node& device = node(index);
    const std::string start = fmt::format("<pci busid=\"{}\"", address_of(index));
    const std::string slot = slot_attributes(parts_[index].uplink);
    if (device.kind == NodeKind::switch_) {
      line(depth, fmt::format("{} class=\"0x060400\"{}>", start, slot));
      write_children(index, depth + 1);
    } else if (device.kind == NodeKind::nic) {
      // NCCL takes a <net> that it finds by name for complete, and then fails for want of its CPU's model.
      line(depth, fmt::format("{} class=\"0x020000\"{}{}>", start, slot,
                              device.name.empty() ? "" : fmt::format(" label=\"{}\"", attribute_text(device.name))));
      write_ports(index, depth + 1);
    } else {
      const std::uint32_t vendor = device.kind == NodeKind::cuda ? hardware::nvidia_vendor : hardware::amd_vendor;
      const std::optional<std::uint32_t> product = hardware::pci_device(device);
      line(depth, fmt::format(R"({} class="{}" vendor="{:#06x}"{}{}>)", start, gpu_class(index), vendor,
                              product ? fmt::format(" device=\"{:#06x}\"", *product) : "", slot));
      write_gpu(index, depth + 1);
    }
    line(depth, "</pci>");
  }

  void write_ports(NodeIndex nic, std::size_t depth) {
    if (parts_[nic].ports.empty()) {
      return;
    }
    line(depth, "<nic>");
    for (const Bandwidth rate : parts_[nic].ports) {
      line(depth + 1, fmt::format("<net speed=\"{:.0f}\"/>", std::clamp(rate.bytes_per_second() * 8 / 1e6, 1.0, 2e9)));
    }
    line(depth, "</nic>");
  }

  [[nodiscard]] std::string_view gpu_class(NodeIndex gpu) const {
    return node(gpu).kind == NodeKind::cuda ? "0x030200" : "0x038000";
  }

  /// The file gives no rate for NVLink or xGMI: it follows from the model, or else from the first with such links.
  std::optional<GpuModel> model_of(NodeIndex gpu) {
    const std::optional<GpuModel> named = hardware::find_gpu_model(node(gpu).name);
    const Link* sample = nullptr;
    for (const auto& [far, links] : parts_[gpu].fabric) {
      sample = links.front()->kind == LinkKind::other ? sample : links.front();
    }
    if (named || sample == nullptr) {
      return named;
    }
    const Link& link = *sample;
    std::optional<GpuModel> best;
    for (const GpuModel& model : hardware::gpu_models()) {
      const bool fits = model.kind == node(gpu).kind && (model.kind == NodeKind::rocm || model.nvlinks > 0) &&
                        (!link.generation || link.generation == model.nvlink_generation) && lanes_of(link, model);
      if (fits && (!best || std::pair(model.nvlinks, lanes_of(link, model) == link.count) >
                                std::pair(best->nvlinks, lanes_of(link, *best) == link.count))) {
        best = model;
      }
    }
    if (best) {
      warn(
          fmt::format("the GPU's model is unknown; wrote the architecture of the {}, whose links fit; --gpu settles it",
                      best->name));
    }
    return best;
  }

  /// Nothing unless the link is a whole number of the model's. Drivers report NVLink's line rate, 6% above ours.
  static std::optional<int> lanes_of(const Link& link, const GpuModel& model) {
    if (model.kind == NodeKind::cuda && model.nvlinks == 0) {
      return std::nullopt;
    }
    const Bandwidth lane =
        *(model.kind == NodeKind::cuda ? hardware::nvlink(model, 1) : hardware::xgmi(model)).bandwidth;
    if (!link.bandwidth || !differ(*link.bandwidth, lane * link.count, 0.07)) {
      return link.count;
    }
    const double lanes = std::round(link.bandwidth->bytes_per_second() / lane.bytes_per_second());
    const bool whole = lanes <= 1000 && !differ(*link.bandwidth, lane * lanes, 0.01);
    return whole ? std::optional(static_cast<int>(lanes)) : std::nullopt;
  }

  void write_gpu(NodeIndex gpu, std::size_t depth) {
    const std::optional<GpuModel> model = model_of(gpu);
    std::string start = fmt::format("<gpu dev=\"{}\"", number_among(gpus_, gpu));
    if (model && model->compute_capability > 0) {
      start += fmt::format(" sm=\"{}\"", model->compute_capability);
    }
    line(depth, start + '>');
    int switched = 0;
    for (const auto& [far, links] : parts_[gpu].fabric) {
      const int count = write_c2c_and_count(gpu, far, model, depth + 1);
      if (node(far).kind == NodeKind::switch_) {
        switched += count;
      } else if (count > 0) {
        const bool to_cpu = node(far).kind == NodeKind::cpu;
        write_peer(gpu, to_cpu ? no_address : address_of(far), count, to_cpu ? "0x068001" : gpu_class(far), depth + 1);
      }
    }
    if (switched > 0 && switched > model->nvlinks) {
      throw Error(
          fmt::format("the rate of '{}' to its switch takes {} NVLinks, and the {} has {}; --gpu gives the model",
                      excerpt(node(gpu).id), switched, model->name, model->nvlinks));
    }
    if (switched > 0) {
      write_peer(gpu, no_address, switched, "0x068000", depth + 1);
    }
    line(depth, "</gpu>");
  }

  /// Returns how many NVLinks or xGMI links lead there.
  int write_c2c_and_count(NodeIndex gpu, NodeIndex far, const std::optional<GpuModel>& model, std::size_t depth) {
    if (node(far).kind == NodeKind::cpu && parts_[gpu].cpu != far) {
      refuse(gpu, far, "a GPU can be linked only to the CPU above it");
    }
    int count = 0;
    for (const Link* link : parts_[gpu].fabric[far]) {
      note_origin(*link);
      if (link->kind == LinkKind::other) {
        line(depth, fmt::format(R"(<c2c bw="{:.0f}" count="1"/>)", link->bandwidth->bytes_per_second() / 1e6));
      } else if (const std::optional<int> lanes = model ? lanes_of(*link, *model) : std::nullopt) {
        count += *lanes;
      } else {
        refuse(gpu, far, "it counts links whose rate follows from the GPU's model, and no count gives this rate");
      }
    }
    return count;
  }

  void write_peer(NodeIndex gpu, std::string_view target, int count, std::string_view kind, std::size_t depth) {
    line(depth, fmt::format(R"(<{} target="{}" count="{}" tclass="{}"/>)",
                            node(gpu).kind == NodeKind::cuda ? "nvlink" : "xgmi", target, count, kind));
  }

  static constexpr NodeIndex no_cpu = ~NodeIndex{0};
  /// What NVML reports for a peer that is not on the PCI bus.
  static constexpr std::string_view no_address = "fffffff:ffff:ff";

  const Topology& topology_;
  std::map<NodeIndex, Part> parts_;
  std::vector<NodeIndex> cpus_;
  std::vector<NodeIndex> gpus_;
  std::set<std::string> addresses_;
  int last_bus_ = 0;
  int made_up_ = 0;
  std::size_t elements_ = 1;
  std::string body_;
  std::vector<std::string> warnings_;
};

/// A file that names no hosts is one box.
std::map<std::string_view, HostPart> parts_by_host(const Topology& topology) {
  const std::vector<Node>& nodes = topology.nodes();
  const bool named = std::ranges::any_of(nodes, [](const Node& node) { return !node.host.empty(); });
  const auto is_inside = [&](NodeIndex index) {
    return !named || !nodes[index].host.empty() || nodes[index].kind != NodeKind::switch_;
  };
  std::map<std::string_view, HostPart> hosts;
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    if (is_inside(index)) {
      hosts[nodes[index].host].nodes.push_back(index);
    }
  }
  for (const Link& link : topology.links()) {
    if (is_inside(link.from)) {
      hosts[nodes[link.from].host].links.push_back(&link);
    }
    if (is_inside(link.to) && (!is_inside(link.from) || nodes[link.to].host != nodes[link.from].host)) {
      hosts[nodes[link.to].host].links.push_back(&link);
    }
  }
  return hosts;
}

}  // namespace
}  // namespace configure

Configuration nccl_topology(const Topology& topology) {
  const auto hosts = configure::parts_by_host(topology);
  Configuration file =
      configure::XmlWriter(topology, hosts.empty() ? configure::HostPart() : hosts.begin()->second).write();
  for (const auto& [name, part] : hosts) {
    if (configure::XmlWriter(topology, part).write().text != file.text) {
      throw Error(
          fmt::format("NCCL's topology file describes one host, and '{}' differs from '{}'; choose with --hosts",
                      excerpt(name), excerpt(hosts.begin()->first)));
    }
  }
  if (hosts.size() > 1) {
    file.warnings.emplace_back("the file describes one host and serves them all; NCCL takes no network from it");
  }
  return file;
}

}  // namespace topoplan
