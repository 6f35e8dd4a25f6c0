#include "model/far_nics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/disjoint_sets.hpp"
#include "model/adjacency.hpp"

namespace topoplan::inline model {
namespace {

struct NicCapacity {
  std::optional<Bandwidth> slot;
  std::optional<Bandwidth> ports;
  int cables = 0;
  int working = 0;
  int idle = 0;

  void add(const Link& link) {
    const bool works = link.status == LinkStatus::active;
    if (link.kind != LinkKind::network) {
      slot = works ? link.bandwidth : Bandwidth();
      return;
    }
    ++cables;
    working += works ? 1 : 0;
    idle += link.status == LinkStatus::unsupported ? 1 : 0;
    if (works && link.bandwidth) {
      ports = ports.value_or(Bandwidth()) + *link.bandwidth;
    }
  }

  [[nodiscard]] bool is_idle() const { return cables > 0 && idle == cables; }

  [[nodiscard]] Bandwidth rate() const {
    if (cables > 0 && working == 0) {
      return {};
    }
    return slot && ports ? std::min(*slot, *ports) : ports.value_or(slot.value_or(Bandwidth()));
  }
};

std::map<NodeIndex, NicCapacity> nic_capacities(const Topology& topology) {
  std::map<NodeIndex, NicCapacity> nics;
  for (const Link& link : topology.links()) {
    for (const NodeIndex end : {link.from, link.to}) {
      if (topology.nodes()[end].kind == NodeKind::nic) {
        nics[end].add(link);
      }
    }
  }
  std::erase_if(nics, [](const auto& nic) { return nic.second.is_idle(); });
  return nics;
}

/// What PCIe joins without a CPU. Links that are down count, since a dead NIC's place does not go to a storage NIC.
DisjointSets trees_below_cpus(const Topology& topology) {
  DisjointSets trees(topology.nodes().size());
  for (const Link& link : topology.links()) {
    if (link.kind == LinkKind::pcie && link.status != LinkStatus::unsupported &&
        topology.nodes()[link.from].kind != NodeKind::cpu && topology.nodes()[link.to].kind != NodeKind::cpu) {
      trees.join(link.from, link.to);
    }
  }
  return trees;
}

}  // namespace

std::set<NodeIndex> far_nics(const Topology& topology, std::span<const NodeIndex> gpus) {
  struct Sides {
    std::map<NodeIndex, int> nics_wanted;  ///< By tree.
    std::vector<NodeIndex> far;
    Bandwidth near_rate;
    Bandwidth fastest_far;
  };
  DisjointSets trees = trees_below_cpus(topology);
  std::map<std::string_view, Sides> hosts;
  for (const NodeIndex gpu : gpus) {
    ++hosts[topology.nodes()[gpu].host].nics_wanted[trees.of(gpu)];
  }
  for (const auto& [nic, capacity] : nic_capacities(topology)) {
    Sides& host = hosts[topology.nodes()[nic].host];
    if (const auto tree = host.nics_wanted.find(trees.of(nic)); tree != host.nics_wanted.end()) {
      --tree->second;
      host.near_rate = host.near_rate + capacity.rate();
    } else {
      host.far.push_back(nic);
      host.fastest_far = std::max(host.fastest_far, capacity.rate());
    }
  }
  std::set<NodeIndex> far;
  for (const auto& [name, host] : hosts) {
    const bool served = std::ranges::all_of(host.nics_wanted, [](const auto& tree) { return tree.second <= 0; });
    if (served && host.near_rate > Bandwidth() && host.near_rate >= host.fastest_far) {
      far.insert(host.far.begin(), host.far.end());
    }
  }
  return far;
}

Topology with_far_nics_idle(Topology box) {
  const std::set<NodeIndex> far = far_nics(box, box.default_ranks());
  if (far.empty()) {
    return box;
  }
  Topology marked;
  std::ranges::for_each(box.nodes(), [&](const Node& node) { marked.add_node(node); });
  std::ranges::for_each(box.warnings(), [&](const std::string& warning) { marked.warn(warning); });
  std::set<NodeIndex> uncabled = far;
  for (Link link : box.links()) {
    if (link.kind == LinkKind::network && (far.contains(link.from) || far.contains(link.to))) {
      link.status = LinkStatus::unsupported;
      uncabled.erase(link.from);
      uncabled.erase(link.to);
    }
    marked.add_link(link);
  }
  for (const NodeIndex nic : uncabled) {
    const auto network = marked.find("network");
    marked.add_link(nic, network ? *network : marked.add_node({.id = "network", .kind = NodeKind::switch_}), idle_port);
  }
  marked.warn(fmt::format(
      "each GPU has a NIC beside it, so assumed that those far from all serve storage: {} of them, such as {}",
      far.size(), box.nodes()[*far.begin()].id));
  return marked;
}

}  // namespace topoplan::inline model
