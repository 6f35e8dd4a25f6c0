// How the machines under a job are built. Every command takes these answers from here:
//
//   host     the nodes that bear one host's name (hosts.hpp)
//   domain   ranks that the accelerators' own links join: NVLink, xGMI and the like, directly or through switches
//   island   ranks that are joined without the network: a host, or the hosts of a rack that share a domain
//   leaf     a switch of the network that an island is cabled to; a spine is above the leaves
//   plane    leaves that switches join, up to some level: at first each leaf alone, then those under common spines
//   pod      the islands that the planes of one level join; those planes are its rails
//
// On 36 trays of GB200 with four GPUs each, under four leaves and a spine:
//
//   const Structure structure(cluster, cluster.default_ranks());
//   structure.domains().group_count;  // 2, as 18 trays share their NVLink switches. So is that of the islands.
//   const Switches network = structure.switches_above(structure.islands());
//   network.levels.front().plane;     // {0, 1, 2, 3}: one pod with four rails.
//   network.levels.back().plane;      // {0, 0, 0, 0}: the spine joins them.
//
// Nothing has to be regular, and no bandwidth has to be known. Only the links that the ranks can use count, so a dead
// link or an idle GPU may part a domain. Each answer takes O(m) for m links; that of the switches, O(m) for each level.
//
// Beside this file, seats.hpp places devices in their PCIe trees, nics.hpp says which NIC serves which GPU, and
// tiers.hpp groups ranks by the speed of their links, for searches that need every narrow cut.
#pragma once

#include <functional>
#include <initializer_list>

#include "model/structure/tier.hpp"

namespace topoplan::inline model::inline structure {

/// What a link is for, as NCCL tells its transports apart.
enum class Layer : std::uint8_t {
  scale_up,
  host,  ///< PCIe, and the other links of CPUs and NICs.
  network,
  unused,  ///< It is not active, or leads to an accelerator that neither is a rank nor forwards.
};

struct SwitchLevel {
  std::vector<std::uint32_t> plane;  ///< Of each leaf. It never falls from one leaf to the next.
  Tier pods;                         ///< A pod holds its islands and its planes.
};

struct Switches {
  Nodes leaves;
  std::vector<std::uint32_t> leaf_of;  ///< For each node, its place in `leaves`, or `absent`.
  std::vector<std::uint32_t> height;   ///< For each switch of the network, 1 for a leaf. Otherwise `absent`.
  std::vector<SwitchLevel> levels;     ///< From the leaves up, each that has fewer planes than the one before.
};

class Structure {
 public:
  /// Refers to the topology. A link that runs one way joins its ends like any other.
  Structure(const Topology& topology, std::span<const NodeIndex> ranks);
  /// For the planner: nodes go by the network's numbers, and only its links that run both ways count. Links of no
  /// stated kind are never taken for the network, since the planner tells those apart by their speed.
  Structure(const Topology& topology, const Network& network);

  /// Of one of the topology's links.
  [[nodiscard]] Layer layer(const Link& link) const { return wires_[&link - topology_->links().data()].layer; }

  [[nodiscard]] Tier domains() const { return joined_by({Layer::scale_up}); }
  [[nodiscard]] Tier islands() const { return joined_by({Layer::scale_up, Layer::host}); }
  /// One group, unless some ranks are cut off.
  [[nodiscard]] Tier parts() const { return joined_by({Layer::scale_up, Layer::host, Layer::network}); }
  /// NICs that reach each other without passing through a host. The groups are numbered by these NICs.
  [[nodiscard]] Tier networks_of(std::span<const NodeIndex> nics) const { return joined_by({Layer::network}, nics); }
  [[nodiscard]] Tier joined_by(std::initializer_list<Layer> layers) const { return joined_by(layers, ranks_); }

  /// The switches outside these groups, which are usually the islands. A host without ranks could pass traffic on from
  /// NIC to NIC, but it is no part of the network.
  [[nodiscard]] Switches switches_above(const Tier& islands) const;

  /// For each node, whether it is linked to a switch that can reduce and multicast. On the network that is SHARP, and
  /// does not count.
  [[nodiscard]] std::vector<bool> has_nvls() const;

 private:
  struct Wire {
    NodeIndex from = 0;
    NodeIndex to = 0;
    Layer layer = Layer::unused;
  };

  [[nodiscard]] const Node& node(NodeIndex number) const;
  [[nodiscard]] Tier joined_by(std::initializer_list<Layer> layers, std::span<const NodeIndex> numbered_by) const;
  [[nodiscard]] std::vector<bool> find_switches(const Tier& islands) const;
  void sort_into_layers(const std::function<bool(const Link&)>& is_used);
  void guess_network();

  const Topology* topology_;
  const Network* network_ = nullptr;  // If the numbers are its.
  Nodes ranks_;
  std::vector<Wire> wires_;  // One for each link of the topology.
};

}  // namespace topoplan::inline model::inline structure
