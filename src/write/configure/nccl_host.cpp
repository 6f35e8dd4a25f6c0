#include "write/configure/nccl_host.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/messages.hpp"

namespace topoplan::write::configure {

NcclHost::NcclHost(const Topology& topology, const std::vector<Seat>& seats, const Host& host,
                   const std::vector<const Link*>& links)
    : topology_(topology), seats_(seats) {
  for (const NodeIndex index : host.nodes) {
    add_node(index);
  }
  if (gpus_.empty()) {
    throw Error(
        "NCCL's topology file describes a host's GPUs, and this topology has none; --with describes a fabric's hosts");
  }
  if (host.nodes.size() > most_elements) {
    throw Error(fmt::format("NCCL's parser has room for {} elements, and the host has {} parts", most_elements,
                            host.nodes.size()));
  }
  for (const Link* link : links) {
    add_link(*link);
  }
  check_nvswitches();
  adopt_orphans();
}

void NcclHost::warn(std::string warning) {
  if (std::ranges::count(warnings_, warning) == 0) {
    warnings_.push_back(std::move(warning));
  }
}

void NcclHost::refuse(NodeIndex from, NodeIndex to, std::string_view why) const {
  throw Error(fmt::format("NCCL's topology file cannot hold the link from '{}' to '{}': {}", excerpt(node(from).id),
                          excerpt(node(to).id), why));
}

void NcclHost::add_node(NodeIndex index) {
  const Node& added = node(index);
  if (added.kind == NodeKind::cpu) {
    cpus_.push_back(index);
  } else if (is_accelerator(added.kind)) {
    gpus_.push_back(index);
    if ((added.kind != NodeKind::cuda && added.kind != NodeKind::rocm) || added.kind != node(gpus_.front()).kind) {
      throw Error(fmt::format("NCCL's topology file holds only NVIDIA's GPUs or only AMD's, and '{}' is of the kind {}",
                              excerpt(added.id), to_string(added.kind)));
    }
  }
  parts_.try_emplace(index);
}

void NcclHost::add_link(const Link& link) {
  const auto [near, far] =
      node(link.from).kind <= node(link.to).kind ? std::pair(link.from, link.to) : std::pair(link.to, link.from);
  const bool from_gpu = is_accelerator(node(near).kind);
  const bool to_cpu = node(far).kind == NodeKind::cpu;
  if (link.directed && link.status == LinkStatus::active) {
    refuse(link.from, link.to, "its links all run both ways");
  } else if (link.kind == LinkKind::network && !from_gpu) {
    for (const NodeIndex end : {near, far}) {
      if (parts_.contains(end) && node(end).kind == NodeKind::nic) {
        parts_[end].cables.push_back(&link);
      }
    }
  } else if (link.status != LinkStatus::active) {
    warn("left out the links that are not active");
  } else if (node(near).kind == NodeKind::cpu && to_cpu) {
    if (link.bandwidth_origin != Origin::assumed) {
      warn("left out the rate between the CPUs, which NCCL takes from their model");
    }
  } else if (link.kind == LinkKind::pcie && parts_.contains(near) && parts_.contains(far)) {
    add_slot(link);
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

bool NcclHost::is_fabric(const Link& link, NodeIndex gpu, NodeIndex far) const {
  const bool to_peer = is_accelerator(node(far).kind) && parts_.contains(far);
  if (node(gpu).kind == NodeKind::rocm) {
    return link.kind == LinkKind::xgmi && to_peer;
  }
  const bool to_cpu = node(far).kind == NodeKind::cpu;
  return (link.kind == LinkKind::nvlink && (to_peer || to_cpu || node(far).kind == NodeKind::switch_)) ||
         (link.kind == LinkKind::other && to_cpu && link.bandwidth);
}

/// NCCL knows one NVSwitch, so it would join GPUs that share none.
void NcclHost::check_nvswitches() const {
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

void NcclHost::add_slot(const Link& link) {
  const NodeIndex child = seats_[link.from].uplink == &link ? link.from : link.to;
  const NodeIndex parent = seats_[child].parent;
  if (seats_[child].uplink != &link || is_accelerator(node(parent).kind)) {
    refuse(link.from, link.to, "its PCIe is a tree of switches under each CPU, with GPUs and NICs as leaves");
  }
  parts_[child].parent = parent;
  parts_[child].uplink = &link;
  parts_[parent].children.push_back(child);
}

/// Every device needs a place in the PCI tree, even one that the topology gives none.
void NcclHost::adopt_orphans() {
  Nodes orphans;
  for (const auto& [index, part] : parts_) {
    const NodeKind kind = node(index).kind;
    if (!part.parent && kind != NodeKind::cpu && (kind != NodeKind::switch_ || !part.children.empty())) {
      orphans.push_back(index);
    }
  }
  std::ranges::stable_partition(orphans, [&](NodeIndex orphan) { return node(orphan).kind == NodeKind::switch_; });
  if (cpus_.empty()) {
    cpus_.push_back(no_cpu);
    warn("the topology has no CPU; made one up");
  }
  for (const NodeIndex orphan : orphans) {
    const auto direct = std::ranges::find_if(cpus_, [&](NodeIndex cpu) { return part(orphan).fabric.contains(cpu); });
    if (direct == cpus_.end()) {
      warn("some devices have no PCIe path to a CPU; put them under the first");
    }
    const NodeIndex cpu = direct == cpus_.end() ? cpus_.front() : *direct;
    parts_[orphan].parent = cpu;
    parts_[cpu].children.push_back(orphan);
  }
}

NodeIndex NcclHost::cpu_above(NodeIndex index) const {
  const std::optional<NodeIndex> parent = part(index).parent;
  return parent ? cpu_above(*parent) : index;
}

}  // namespace topoplan::write::configure
