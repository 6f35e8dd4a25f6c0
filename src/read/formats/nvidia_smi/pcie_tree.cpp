#include "read/formats/nvidia_smi/pcie_tree.hpp"

#include <fmt/format.h>

#include "base/messages.hpp"
#include "read/formats/nvidia_smi/groups.hpp"

namespace topoplan::read::nvidia_smi {
namespace {

struct Socket {
  Group devices;
  std::optional<int> affinity;
};

class TreeBuilder {
 public:
  TreeBuilder(const Matrix& matrix, const HostLinks& links, Topology& box)
      : matrix_(matrix), links_(links), box_(box), host_(box.nodes().front().host) {}

  void run() {
    warn_unless_tree();
    std::vector<NodeIndex> cpus;
    const std::vector<Socket> all = sockets();
    for (int number = 0; number < static_cast<int>(all.size()); ++number) {
      const NodeIndex cpu = box_.add_node({.id = fmt::format("cpu{}", number),
                                           .kind = NodeKind::cpu,
                                           .host = host_,
                                           .ordinal = number,
                                           .cores = cores_of(all[number])});
      for (const NodeIndex earlier : cpus) {
        box_.add_link(earlier, cpu, links_.between_cpus);
      }
      cpus.push_back(cpu);
    }
    for (std::size_t number = 0; number < all.size(); ++number) {
      fill_socket(all[number].devices, cpus[number]);
    }
  }

 private:
  [[nodiscard]] std::string cores_of(const Socket& socket) const {
    for (const std::size_t device : socket.devices) {
      if (!matrix_.devices[device].cores.empty()) {
        return matrix_.devices[device].cores;
      }
    }
    return {};
  }

  [[nodiscard]] std::vector<Group> within(Relation farthest, const Group& devices) const {
    return connected_groups(matrix_, devices, [&](Cell cell) { return cell.relation <= farthest; });
  }

  /// The first pair with one device from each group that has such a cell.
  template <typename Test>
  [[nodiscard]] std::optional<std::pair<std::size_t, std::size_t>> find_pair(const Group& some, const Group& others,
                                                                             const Test& test) const {
    for (const std::size_t a : some) {
      for (const std::size_t b : others) {
        if (test(matrix_.devices[a].cells[b].relation)) {
          return std::pair(a, b);
        }
      }
    }
    return std::nullopt;
  }

  [[nodiscard]] bool shows(Relation wanted, const Group& some, const Group& others) const {
    return find_pair(some, others, [&](Relation relation) { return relation == wanted; }).has_value();
  }

  /// Virtual machines print such cells, so they are no reason to refuse the matrix.
  void warn_unless_tree() {
    for (const Relation level : {Relation::pix, Relation::pxb, Relation::node}) {
      for (const Group& group : within(level, all_devices(matrix_))) {
        const auto farther = [&](Relation relation) { return relation > level && relation != Relation::nvlink; };
        if (const auto pair = find_pair(group, group, farther)) {
          const Device& device = matrix_.devices[pair->first];
          box_.warn(fmt::format("line {}: {} to {} is {}, but other cells put them within {}; followed those",
                                device.line, excerpt(device.label), excerpt(matrix_.devices[pair->second].label),
                                to_string(device.cells[pair->second]), to_string(Cell{level})));
          return;
        }
      }
    }
  }

  /// The groups that the cells alone put on one CPU, each with its first known affinity.
  [[nodiscard]] std::vector<Socket> neighbourhoods(bool by_numa) const {
    std::vector<Socket> found;
    for (Group& group : within(Relation::node, all_devices(matrix_))) {
      std::optional<int> affinity;
      for (const std::size_t member : group) {
        const Device& device = matrix_.devices[member];
        affinity = affinity ? affinity : by_numa ? device.numa_node : device.first_cpu;
      }
      found.push_back({std::move(group), affinity});
    }
    return found;
  }

  std::vector<Socket> sockets() {
    const Group all = all_devices(matrix_);
    const bool by_numa = std::any_of(matrix_.devices.begin(), matrix_.devices.end(),
                                     [](const Device& device) { return device.numa_node.has_value(); });
    const std::vector<Socket> groups = neighbourhoods(by_numa);
    // Some drivers print SYS for NODE too. One CPU list for all GPUs proves nothing: it may be a container's.
    const bool affinity_beats_sys = !shows(Relation::node, all, all) &&
                                    (by_numa || std::any_of(groups.begin(), groups.end(), [&](const Socket& group) {
                                       return group.affinity && group.affinity != groups.front().affinity;
                                     }));
    bool sys_is_vague = links_.gpu_to_cpu.has_value();
    std::vector<Socket> sockets;
    std::vector<Group> lone_nics;
    for (const Socket& group : groups) {
      if (!matrix_.devices[group.devices.front()].is_gpu) {
        lone_nics.push_back(group.devices);
        continue;
      }
      const auto home = std::find_if(sockets.begin(), sockets.end(), [&](const Socket& socket) {
        const bool both_known = group.affinity && socket.affinity;
        return (!both_known || group.affinity == socket.affinity) &&
               ((both_known && affinity_beats_sys) || !shows(Relation::sys, group.devices, socket.devices));
      });
      if (home == sockets.end()) {
        sockets.push_back(group);
        continue;
      }
      sys_is_vague = sys_is_vague || shows(Relation::sys, group.devices, home->devices);
      join(group, *home);
    }
    place_lone_nics(lone_nics, sys_is_vague, sockets);
    return sockets;
  }

  void join(const Socket& group, Socket& socket) {
    if (!group.affinity || !socket.affinity) {
      box_.warn("the matrix does not say which CPU each GPU is on; assumed that those joined by NVLink share one");
    }
    socket.devices.insert(socket.devices.end(), group.devices.begin(), group.devices.end());
    socket.affinity = socket.affinity ? socket.affinity : group.affinity;
  }

  /// NICs that are SYS from every GPU are on a NUMA node that shows no GPU, unless SYS means little in this matrix.
  void place_lone_nics(const std::vector<Group>& groups, bool sys_is_vague, std::vector<Socket>& sockets) {
    for (std::size_t number = 0; number < groups.size(); ++number) {
      Socket& socket = sys_is_vague ? sockets[number * sockets.size() / groups.size()] : sockets.emplace_back();
      socket.devices.insert(socket.devices.end(), groups[number].begin(), groups[number].end());
    }
    if (sys_is_vague && !groups.empty() && sockets.size() > 1) {
      box_.warn("the matrix does not say which CPU the NICs that are SYS from every GPU are on; spread them evenly");
    }
  }

  void fill_socket(Group devices, NodeIndex cpu) {
    std::sort(devices.begin(), devices.end());
    for (const Group& branch : within(Relation::pxb, devices)) {
      const std::vector<Group> leaves = within(Relation::pix, branch);
      const NodeIndex upper = leaves.size() > 1 ? add_switch(cpu) : cpu;
      for (const Group& leaf : leaves) {
        const NodeIndex parent = leaf.size() > 1 ? add_switch(upper) : upper;
        for (const std::size_t device : leaf) {
          attach(static_cast<NodeIndex>(device), parent, cpu);
        }
      }
    }
  }

  void attach(NodeIndex device, NodeIndex parent, NodeIndex cpu) {
    const bool coherent = links_.gpu_to_cpu && matrix_.devices[device].is_gpu;
    if (coherent) {
      box_.add_link(device, cpu, *links_.gpu_to_cpu);
    }
    if (!coherent || parent != cpu) {
      box_.add_link(device, parent, links_.pcie);
    }
  }

  NodeIndex add_switch(NodeIndex parent) {
    const NodeIndex added =
        box_.add_node({.id = fmt::format("pcie{}", switches_++), .kind = NodeKind::switch_, .host = host_});
    box_.add_link(added, parent, links_.pcie);
    return added;
  }

  const Matrix& matrix_;
  const HostLinks& links_;
  Topology& box_;
  std::string host_;
  int switches_ = 0;
};

}  // namespace

void add_pcie_tree(const Matrix& matrix, const HostLinks& links, Topology& box) {
  TreeBuilder(matrix, links, box).run();
}

}  // namespace topoplan::read::nvidia_smi
