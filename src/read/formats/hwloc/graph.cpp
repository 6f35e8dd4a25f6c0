#include <fmt/format.h>

#include "model/far_nics.hpp"
#include "read/formats/efa.hpp"
#include "read/formats/hwloc/machine.hpp"
#include "read/formats/hwloc/nics.hpp"

namespace topoplan::read::hwloc {
namespace {

/// An idle GPU drops to the first generation's rate, but keeps its lanes.
std::optional<int> lanes_if_idle(Bandwidth rate) {
  for (const int lanes : {4, 8, 16}) {
    if (rate == hardware::pcie(1, lanes).bandwidth) {
      return lanes;
    }
  }
  return std::nullopt;
}

std::vector<std::string> port_names(const Nic& nic) {
  std::vector<std::string> names;
  for (std::size_t port = 1; nic.rdma && !nic.os_name.empty() && port <= nic.ports.size(); ++port) {
    names.push_back(nic.ports.size() == 1 ? nic.os_name : fmt::format("{}:{}", nic.os_name, port));
  }
  return names;
}

class Builder {
 public:
  Builder(const Machine& machine, std::optional<int> pcie_generation)
      : machine_(machine), switches_(machine.switches.size()), given_(pcie_generation) {
    const auto& gpus = machine.accelerators;
    generation_ = given_.value_or(!gpus.empty() && gpus.front().model ? gpus.front().model->pcie_generation : 4);
  }

  Topology run() && {
    for (const std::string& warning : machine_.warnings) {
      box_.warn(warning);
    }
    for (const Accelerator& gpu : machine_.accelerators) {
      add_accelerator(gpu);
    }
    add_cpus();
    for (NodeIndex gpu = 0; gpu < machine_.accelerators.size(); ++gpu) {
      const Slot& slot = machine_.accelerators[gpu].slot;
      box_.add_link(gpu, node_above(slot), gpu_link(slot));
    }
    const auto cables = network_links(machine_, box_);
    for (std::size_t nic = 0; nic < cables.size(); ++nic) {
      add_nic(machine_.nics[nic], cables[nic]);
    }
    add_fabric();
    return with_far_nics_idle(std::move(box_));
  }

 private:
  NodeIndex add(Node node) {
    node.host = machine_.host;
    node.slurm_name = machine_.slurm_name;
    return box_.add_node(std::move(node));
  }

  void add_accelerator(const Accelerator& gpu) {
    Node node = gpu.model ? hardware::gpu_node(*gpu.model, gpu.id, gpu.ordinal)
                          : Node{.id = gpu.id, .ordinal = gpu.ordinal, .name = gpu.name, .gflops = gpu.gflops};
    node.forwards = gpu.forwards;
    node.kind = gpu.kind;
    node.unmasked_ordinal = gpu.unmasked_ordinal;
    node.memory = gpu.memory ? gpu.memory : node.memory;
    node.bus_id = gpu.slot.bus_id;
    add(std::move(node));
  }

  [[nodiscard]] NodeIndex cpu(std::size_t place) const {
    return static_cast<NodeIndex>(machine_.accelerators.size() + place);
  }

  void add_cpus() {
    const LinkProperties link = hardware::socket_link(generation_);
    for (std::size_t place = 0; place < machine_.cpus.size(); ++place) {
      const auto& [name, cores, memory, processor, slot] = machine_.cpus[place];
      add({.id = fmt::format("cpu{}", place),
           .kind = NodeKind::cpu,
           .ordinal = static_cast<int>(place),
           .name = name,
           .memory = memory == Bytes() ? std::nullopt : std::optional(memory),
           .cores = cores,
           .processor = processor,
           .slot = slot});
      for (std::size_t other = 0; other < place; ++other) {
        box_.add_link(cpu(other), cpu(place), link);
      }
    }
    if (machine_.cpus.size() > 1) {
      box_.warn("the rate between NUMA domains is not reported; assumed " + to_string(link.bandwidth.value()));
    }
  }

  LinkProperties pcie_link(const Slot& slot) {
    LinkProperties link = hardware::pcie(generation_);
    if (slot.rate) {
      link.bandwidth = slot.rate;
      link.bandwidth_origin = Origin::reported;
      link.generation = slot.generation;
    } else if (!given_) {
      link.bandwidth_origin = Origin::assumed;
      box_.warn(
          fmt::format("some PCIe links report no rate, as in a virtual machine; assumed {}; set it with --pcie-gen",
                      to_string(link.bandwidth.value())));
    }
    return link;
  }

  LinkProperties gpu_link(const Slot& slot) {
    const auto lanes = slot.rate && !slot.generation ? lanes_if_idle(*slot.rate) : std::nullopt;
    if (!lanes) {
      return pcie_link(slot);
    }
    LinkProperties link = hardware::pcie(generation_, *lanes);
    link.bandwidth_origin = Origin::assumed;
    box_.warn(fmt::format("a GPU's PCIe link reports {}, as an idle one does; assumed Gen{} x{}", to_string(*slot.rate),
                          generation_, *lanes));
    return link;
  }

  /// Switches are added when a device needs them, so those above only disks are left out.
  NodeIndex node_above(const Slot& slot) {
    if (!slot.above) {
      if (!slot.cpu && machine_.cpus.size() > 1) {
        box_.warn("the NUMA domain of some devices is not reported; assumed cpu0");
      }
      return cpu(slot.cpu.value_or(0));
    }
    std::optional<NodeIndex>& added = switches_[*slot.above];
    if (!added) {
      const Slot& own = machine_.switches[*slot.above];
      const NodeIndex above = node_above(own);
      added = add({.id = fmt::format("pcie{}", switch_count_++), .kind = NodeKind::switch_, .bus_id = own.bus_id});
      box_.add_link(*added, above, pcie_link(own));
    }
    return *added;
  }

  void add_nic(const Nic& nic, const std::vector<LinkProperties>& cables) {
    const NodeIndex above = node_above(nic.slot);
    const bool named = !nic.os_name.empty() && !box_.find(nic.os_name);
    const NodeIndex added = add({.id = named ? nic.os_name : fmt::format("nic{}", unnamed_nics_++),
                                 .kind = NodeKind::nic,
                                 .name = nic.name,
                                 .bus_id = nic.slot.bus_id,
                                 .rdma_ports = port_names(nic)});
    box_.add_link(added, above, pcie_link(nic.slot));
    for (const LinkProperties& cable : cables) {
      box_.add_link(added, switch_for(nic), cable);
    }
  }

  /// An EFA gets a rail of its own, as a preset's NIC does, so that no route within the box leads through the network.
  NodeIndex switch_for(const Nic& nic) {
    if (aws::is_efa(nic.type.vendor, nic.type.device)) {
      return box_.add_node({.id = fmt::format("rail{}", rails_++), .kind = NodeKind::switch_, .name = "network"});
    }
    const auto network = box_.find("network");
    return network ? *network : box_.add_node({.id = "network", .kind = NodeKind::switch_});
  }

  void add_fabric() {
    const std::size_t first_hub = box_.nodes().size();
    for (const Node& hub : machine_.hubs) {
      box_.add_node(hub);
    }
    for (const Wire& wire : machine_.wires) {
      const std::size_t first = wire.kind == Wire::To::hub ? first_hub : wire.kind == Wire::To::cpu ? cpu(0) : 0;
      box_.add_link(static_cast<NodeIndex>(wire.from), static_cast<NodeIndex>(first + wire.to), wire.link);
    }
  }

  const Machine& machine_;
  Topology box_;
  std::vector<std::optional<NodeIndex>> switches_;
  std::optional<int> given_;
  int generation_ = 0;
  int switch_count_ = 0;
  int unnamed_nics_ = 0;
  int rails_ = 0;
};

}  // namespace

Topology to_topology(const Machine& machine, std::optional<int> pcie_generation) {
  return Builder(machine, pcie_generation).run();
}

}  // namespace topoplan::read::hwloc
