#include <algorithm>
#include <array>

#include "model/adjacency.hpp"
#include "model/structure/hosts.hpp"
#include "model/structure/structure.hpp"
#include "model/structure/torus_shape.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

/// Whether every accelerator has one of these links to the same switch, or to the same network of switches.
bool switches_join_all(const Topology& topology, const Nodes& accelerators,
                       const std::function<bool(const Link&)>& is_own) {
  const auto is_switch = [&](NodeIndex node) { return topology.nodes()[node].kind == NodeKind::switch_; };
  const auto is_trunk = [&](const Link& link) { return is_own(link) && is_switch(link.from) && is_switch(link.to); };
  const Tier networks = tier_of(topology, is_trunk, devices_of(topology, NodeKind::switch_));
  const Adjacency ports = Adjacency::of_shape(topology, is_own);
  std::vector<std::size_t> reached(networks.group_count);
  for (std::size_t before = 0; before < accelerators.size(); ++before) {
    for (const Adjacency::Entry& port : ports.at(accelerators[before])) {
      if (is_switch(port.to) && reached[networks.group[port.to]] == before) {
        ++reached[networks.group[port.to]];
      }
    }
  }
  return std::ranges::find(reached, accelerators.size()) != reached.end();
}

FabricClass class_of_mesh(const Adjacency& connected, const Nodes& accelerators) {
  std::size_t least = accelerators.size();
  std::size_t most = 0;
  for (const NodeIndex accelerator : accelerators) {
    least = std::min(least, connected.at(accelerator).size());
    most = std::max(most, connected.at(accelerator).size());
  }
  if (least == accelerators.size() - 1) {
    return least == 1 ? FabricClass::pair : FabricClass::full_mesh;
  }
  if (most == 2) {
    return least == 1 ? FabricClass::line : FabricClass::ring;
  }
  return find_torus(connected, accelerators) ? FabricClass::torus : FabricClass::partial_mesh;
}

}  // namespace

std::string_view to_string(FabricClass fabric) {
  constexpr auto names =
      std::to_array<std::string_view>({"single", "pair", "line", "ring", "torus", "full-mesh", "partial-mesh",
                                       "switched", "islands", "pcie-only", "cluster"});
  return names.at(static_cast<std::size_t>(fabric));
}

FabricClass classify(const Topology& topology) { return classify(topology, topology.default_ranks()); }

FabricClass classify(const Topology& topology, std::span<const NodeIndex> devices) {
  if (Hosts(topology, devices).job_spans_hosts()) {
    return FabricClass::cluster;
  }
  Nodes accelerators;
  std::vector<bool> chosen(topology.nodes().size());
  for (const NodeIndex device : devices) {
    if (is_accelerator(topology.nodes()[device].kind) && !chosen[device]) {
      chosen[device] = true;
      accelerators.push_back(device);
    }
  }
  if (accelerators.size() < 2) {
    return FabricClass::single;
  }
  // Within one host, cables that plug straight into the accelerators are their own fabric too.
  const Structure structure(topology, accelerators);
  if (const std::size_t groups = structure.joined_by({Layer::scale_up, Layer::network}).group_count; groups > 1) {
    return groups == accelerators.size() ? FabricClass::pcie_only : FabricClass::islands;
  }
  const auto is_own = [&](const Link& link) {
    return structure.layer(link) == Layer::scale_up || structure.layer(link) == Layer::network;
  };
  if (switches_join_all(topology, accelerators, is_own)) {
    return FabricClass::switched;
  }
  const auto is_direct = [&](const Link& link) { return is_own(link) && chosen[link.from] && chosen[link.to]; };
  return tier_of(topology, is_direct, accelerators).group_count == 1
             ? class_of_mesh(Adjacency::of_shape(topology, is_direct), accelerators)
             : FabricClass::partial_mesh;
}

}  // namespace topoplan
