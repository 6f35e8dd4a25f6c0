#include "model/structure/seats.hpp"

#include <algorithm>

#include "model/adjacency.hpp"

namespace topoplan::inline model::inline structure {
namespace {

Adjacency links_of_trees(const Topology& topology) {
  const std::vector<Node>& nodes = topology.nodes();
  const auto is_slot = [](const Link& link) {
    return link.kind == LinkKind::pcie && link.status != LinkStatus::unsupported;
  };
  std::vector<bool> in_slot(nodes.size());
  for (const Link& link : topology.links()) {
    for (const NodeIndex end : {link.from, link.to}) {
      in_slot[end] = in_slot[end] || (is_slot(link) && is_accelerator(nodes[end].kind));
    }
  }
  return Adjacency::of_shape(topology, [&](const Link& link) {
    const Node& from = nodes[link.from];
    const Node& to = nodes[link.to];
    const bool at_cpu = from.kind == NodeKind::cpu || to.kind == NodeKind::cpu;
    return is_slot(link) ||
           (link.kind != LinkKind::network && link.status != LinkStatus::unsupported && from.host == to.host &&
            (at_cpu || !is_scale_up(link.kind)) && !in_slot[link.from] && !in_slot[link.to]);
  });
}

void grow_tree(const Topology& topology, const Adjacency& links, NodeIndex root, std::vector<Seat>& seats) {
  constexpr std::uint8_t deepest = 16;
  Nodes queue{root};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex parent = queue[next];
    const NodeKind above = topology.nodes()[parent].kind;
    for (const auto [child, index] : links.at(parent)) {
      const NodeKind kind = topology.nodes()[child].kind;
      const bool fits = is_accelerator(above) ? kind == NodeKind::nic : kind != NodeKind::cpu;
      if (!fits || child == root || seats[child].parent != absent || seats[parent].switches_above == deepest) {
        continue;
      }
      const Link& link = topology.links()[index];
      seats[child] = {parent, link.kind == LinkKind::pcie ? &link : nullptr,
                      above == NodeKind::cpu ? child : seats[parent].branch, seats[parent].cpu,
                      static_cast<std::uint8_t>(seats[parent].switches_above + (above == NodeKind::switch_ ? 1 : 0))};
      if (kind == NodeKind::switch_) {
        queue.push_back(child);
      }
    }
  }
}

}  // namespace

std::vector<Seat> find_seats(const Topology& topology) {
  const std::vector<Node>& nodes = topology.nodes();
  const Adjacency links = links_of_trees(topology);
  std::vector<Seat> seats(nodes.size());
  for (NodeIndex node = 0; node < nodes.size(); ++node) {
    seats[node] = {.branch = node, .cpu = nodes[node].kind == NodeKind::cpu ? std::optional(node) : std::nullopt};
  }
  // A switch with neither PCIe nor a NIC is one of the accelerators' own.
  const auto is_in_tree = [&](const Adjacency::Entry& entry) {
    return topology.links()[entry.link].kind == LinkKind::pcie || nodes[entry.to].kind == NodeKind::nic;
  };
  const auto grow_from = [&](const auto& is_root) {
    for (NodeIndex node = 0; node < nodes.size(); ++node) {
      if (is_root(node)) {
        grow_tree(topology, links, node, seats);
      }
    }
  };
  grow_from([&](NodeIndex node) { return nodes[node].kind == NodeKind::cpu; });
  grow_from([&](NodeIndex node) {
    return nodes[node].kind == NodeKind::switch_ && seats[node].parent == absent &&
           std::ranges::any_of(links.at(node), is_in_tree);
  });
  for (const Link& link : topology.links()) {
    const auto [device, cpu] =
        nodes[link.from].kind == NodeKind::cpu ? std::pair(link.to, link.from) : std::pair(link.from, link.to);
    if ((link.kind == LinkKind::nvlink || link.kind == LinkKind::other) && nodes[cpu].kind == NodeKind::cpu &&
        is_accelerator(nodes[device].kind)) {
      seats[device].coherent = true;
      seats[device].cpu = seats[device].cpu.value_or(cpu);
    }
  }
  grow_from([&](NodeIndex node) { return is_accelerator(nodes[node].kind); });
  return seats;
}

}  // namespace topoplan::inline model::inline structure
