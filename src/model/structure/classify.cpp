#include <algorithm>
#include <array>

#include "base/disjoint_sets.hpp"
#include "model/adjacency.hpp"
#include "model/structure/torus_shape.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

bool on_several_hosts(const Topology& topology, std::span<const NodeIndex> devices) {
  std::string_view first;
  return std::any_of(devices.begin(), devices.end(), [&](NodeIndex device) {
    const std::string& host = topology.nodes()[NodeRef(device).index_in(topology)].host;
    first = first.empty() ? host : first;
    return !host.empty() && host != first;
  });
}

/// The chosen accelerators, the switches, and the links among them that do not belong to the host.
class Fabric {
 public:
  Fabric(const Topology& topology, std::span<const NodeIndex> devices)
      : topology_(&topology), chosen_(topology.nodes().size()) {
    for (const NodeIndex device : devices) {
      if (is_accelerator(topology.nodes()[device].kind) && !chosen_[device]) {
        chosen_[device] = true;
        accelerators_.push_back(device);
      }
    }
  }

  [[nodiscard]] FabricClass classify() const {
    if (accelerators_.size() < 2) {
      return FabricClass::single;
    }
    if (const std::size_t groups = count_groups([&](const Link& link) { return holds(link); }); groups > 1) {
      return groups == accelerators_.size() ? FabricClass::pcie_only : FabricClass::islands;
    }
    if (switches_join_all()) {
      return FabricClass::switched;
    }
    const auto is_direct = [&](const Link& link) { return holds(link) && chosen_[link.from] && chosen_[link.to]; };
    return count_groups(is_direct) == 1 ? shape_of(Adjacency::of_shape(*topology_, is_direct))
                                        : FabricClass::partial_mesh;
  }

 private:
  [[nodiscard]] bool holds(NodeIndex node) const {
    return chosen_[node] || topology_->nodes()[node].kind == NodeKind::switch_;
  }
  [[nodiscard]] bool holds(const Link& link) const {
    return link.status == LinkStatus::active && link.kind != LinkKind::pcie && link.kind != LinkKind::shared_memory &&
           holds(link.from) && holds(link.to);
  }

  template <typename Predicate>
  [[nodiscard]] DisjointSets groups_by(Predicate joins) const {
    DisjointSets groups(chosen_.size());
    for (const Link& link : topology_->links()) {
      if (joins(link)) {
        groups.join(link.from, link.to);
      }
    }
    return groups;
  }

  template <typename Predicate>
  [[nodiscard]] std::size_t count_groups(Predicate joins) const {
    DisjointSets groups = groups_by(joins);
    std::vector<bool> seen(chosen_.size());
    for (const NodeIndex accelerator : accelerators_) {
      seen[groups.of(accelerator)] = true;
    }
    return static_cast<std::size_t>(std::count(seen.begin(), seen.end(), true));
  }

  /// Whether every accelerator has a link to the same switch, or to the same network of switches.
  [[nodiscard]] bool switches_join_all() const {
    DisjointSets networks =
        groups_by([&](const Link& link) { return holds(link) && !chosen_[link.from] && !chosen_[link.to]; });
    const Adjacency ports = Adjacency::of_shape(
        *topology_, [&](const Link& link) { return holds(link) && chosen_[link.from] != chosen_[link.to]; });
    std::vector<std::size_t> reached(chosen_.size());
    for (std::size_t before = 0; before < accelerators_.size(); ++before) {
      for (const Adjacency::Entry& port : ports.at(accelerators_[before])) {
        std::size_t& count = reached[networks.of(port.to)];
        count += count == before ? 1 : 0;
      }
    }
    return std::find(reached.begin(), reached.end(), accelerators_.size()) != reached.end();
  }

  [[nodiscard]] FabricClass shape_of(const Adjacency& connected) const {
    std::size_t least = accelerators_.size();
    std::size_t most = 0;
    for (const NodeIndex accelerator : accelerators_) {
      least = std::min(least, connected.at(accelerator).size());
      most = std::max(most, connected.at(accelerator).size());
    }
    if (least == accelerators_.size() - 1) {
      return least == 1 ? FabricClass::pair : FabricClass::full_mesh;
    }
    if (most == 2) {
      return least == 1 ? FabricClass::line : FabricClass::ring;
    }
    return find_torus(connected, accelerators_) ? FabricClass::torus : FabricClass::partial_mesh;
  }

  const Topology* topology_;
  std::vector<bool> chosen_;
  std::vector<NodeIndex> accelerators_;
};

}  // namespace

std::string_view to_string(FabricClass fabric) {
  constexpr auto names =
      std::to_array<std::string_view>({"single", "pair", "line", "ring", "torus", "full-mesh", "partial-mesh",
                                       "switched", "islands", "pcie-only", "cluster"});
  return names.at(static_cast<std::size_t>(fabric));
}

FabricClass classify(const Topology& topology) { return classify(topology, topology.default_ranks()); }

FabricClass classify(const Topology& topology, std::span<const NodeIndex> devices) {
  return on_several_hosts(topology, devices) ? FabricClass::cluster : Fabric(topology, devices).classify();
}

}  // namespace topoplan
