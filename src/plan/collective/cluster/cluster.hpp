// What the plans for a cluster share: its islands by class and by cohort, and its switches.
#pragma once

#include <vector>

#include "plan/collective/cluster/island_class.hpp"
#include "plan/collective/cluster/multipath.hpp"
#include "plan/collective/emitter.hpp"
#include "plan/collective/link_loads.hpp"

namespace topoplan::planner::collectives::cluster {

/// Islands that look alike from the network: they have as many ranks, and the same ports on the same leaves.
struct Cohort {
  struct Cable {
    std::uint32_t leaf;
    Rank gateway;
    double capacity;  ///< The least of any member.
  };

  std::vector<std::uint32_t> islands;
  Rank rank_count = 0;
  std::vector<Cable> ports;            ///< In the order of IslandClass::ports.
  std::vector<std::uint32_t> by_leaf;  ///< The places of the ports, in the order of their leaves.
  double capacity = 0;
  std::uint32_t pod = 0;  ///< At the lowest level.
};

class Cluster {
 public:
  struct PortLoad {
    ArcLoad sent;
    ArcLoad received;
  };

  /// Refers to both. Throws Unsuited.
  Cluster(const Network& network, const ClusterStructure& structure);
  Cluster(const Cluster&) = delete;
  Cluster& operator=(const Cluster&) = delete;

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] const ClusterStructure& structure() const { return structure_; }
  [[nodiscard]] const SwitchGraph& switches() const { return switches_; }

  [[nodiscard]] std::uint32_t island_count() const { return static_cast<std::uint32_t>(structure_.islands.size()); }
  [[nodiscard]] const Island& island(std::uint32_t number) const { return structure_.islands[number]; }
  [[nodiscard]] std::uint32_t island_of(NodeIndex node) const { return structure_.island_tier.group[node]; }
  /// The rank in the whole network of one of an island's ranks.
  [[nodiscard]] Rank rank_in(std::uint32_t number, Rank local) const {
    return network_.rank_of(island(number).nodes[local]);
  }

  [[nodiscard]] const std::vector<IslandClass>& classes() const { return classes_.classes; }
  [[nodiscard]] std::uint32_t class_of(std::uint32_t island) const { return classes_.class_of[island]; }
  [[nodiscard]] const IslandClass& inside(std::uint32_t island) const { return classes()[class_of(island)]; }

  [[nodiscard]] const std::vector<Cohort>& cohorts() const { return cohorts_; }
  [[nodiscard]] std::uint32_t cohort_of(std::uint32_t island) const { return cohort_of_[island]; }
  [[nodiscard]] const Cohort& cohort(std::uint32_t island) const { return cohorts_[cohort_of_[island]]; }

  /// The network's arc for an arc of the island's class.
  [[nodiscard]] ArcIndex arc_in(std::uint32_t number, ArcIndex local) const;
  /// These append to `path`: arcs of the island's class, the way from a gateway to its leaf, and the way back.
  void append_inside(std::uint32_t number, std::span<const ArcIndex> local, Path& path) const;
  void append_way_out(std::uint32_t number, std::uint32_t port, Path& path) const;
  void append_way_in(std::uint32_t number, std::uint32_t port, Path& path) const;

  /// Calls visit(arc, load) for an island's uplinks, and for its own links, which carry `inside_loads` besides its
  /// ports.
  void report_loads(std::uint32_t number, std::span<const PortLoad> ports, std::vector<ArcLoad>& inside_loads,
                    const std::function<void(ArcIndex, const ArcLoad&)>& visit) const;
  /// By island, whether the emitter wants any of its steps.
  [[nodiscard]] std::vector<bool> islands_in_focus(const Emitter& emitter) const;
  [[nodiscard]] std::string describe() const;

  /// Accounts for a message of `share` between gateways, by the slowest ports and the switches `between`.
  void include_trip(Stage& stage, std::span<const ArcIndex> between, double share) const;

 private:
  void form_cohorts(double tolerance);

  const Network& network_;
  const ClusterStructure& structure_;
  IslandClasses classes_;
  SwitchGraph switches_;
  std::vector<Cohort> cohorts_;
  std::vector<std::uint32_t> cohort_of_;
};

}  // namespace topoplan::planner::collectives::cluster
