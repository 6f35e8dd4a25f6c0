// The inside of make_cluster_alltoall, shared by the files that add up its loads and that unroll it.
//
// A block goes from its rank to a gateway of its island, through the network to the gateway that the rails match with
// that one, and on to its receiver. All pairs of islands from two cohorts are alike, so loads are added up by cohort.
#pragma once

#include <cmath>
#include <map>

#include "plan/collective/cluster/island_paths.hpp"
#include "plan/collective/cluster/patterns.hpp"
#include "plan/collective/cluster/rails.hpp"

namespace topoplan::planner::collectives::cluster {

/// A share of what an island sends, which one rank sends by one port.
struct Access {
  Rank rank;
  std::uint32_t port;
  double share;
};

/// Every rank sends as much. It uses its own ports as far as their shares allow, and then those that have room.
std::vector<Access> divide_ports(const Cohort& cohort, std::vector<double> room);
std::vector<double> port_shares(const Cohort& cohort, const std::vector<Match>& matches);

class ClusterAlltoall : public Pattern {
 public:
  explicit ClusterAlltoall(std::shared_ptr<const Cluster> cluster);

  void add_loads(LinkLoads& loads) const override;
  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override;
  [[nodiscard]] double steps(std::uint32_t pieces) const override { return std::ceil(steps_) * pieces; }
  [[nodiscard]] std::string describe() const override {
    return cluster_->describe() + ", sending along the rails and over all spines";
  }

 private:
  class Unroller;

  /// One member of a cohort.
  struct Member {
    std::vector<Access> accesses;
    std::vector<double> users{};  // By port, how many accesses it has.
    std::vector<Cluster::PortLoad> ports{};
    std::vector<ArcLoad> usual{};  // By port, what it sends with `accesses`. Messages count for one access.
    std::vector<double> parts{};   // By port, the parts of blocks that it receives.
    std::map<std::pair<Rank, Rank>, ArcLoad> to_gateways{};
  };

  void add_up();
  void add_pair(std::uint32_t from, std::uint32_t to, const Rails::Matching& matching, LeafTraffic& traffic);
  void add_relays(std::uint32_t cohort, const std::vector<Access>& accesses, const std::vector<double>& shares,
                  const std::vector<ArcLoad>& fed);
  /// Also counts the island's steps.
  std::vector<ArcLoad> inside_loads(std::uint32_t island) const;

  std::shared_ptr<const Cluster> cluster_;
  Rails rails_;
  Multipath multipath_;
  std::vector<IslandPaths> paths_;  // By class.
  std::uint32_t relays_ = 0;        // The most steps from one rank of an island to another.
  std::uint32_t first_stage_ = 0;   // That of the steps through the network.
  std::vector<Member> members_;
  std::vector<double> switch_loads_;
  ArcLoad routed_;
  mutable double steps_ = 0;  // Counted by add_loads, which visits every island anyway.
};

}  // namespace topoplan::planner::collectives::cluster
