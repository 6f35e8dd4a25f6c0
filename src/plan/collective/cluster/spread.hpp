// The inside of make_cluster_spread, shared by the files that add up its loads and that unroll it.
//
// The line of the data (see duties.hpp) is cut into equal cells, which are the pieces of the pipeline. A handover cuts
// its stretch of the line among the matched ports, and each of those cuts its part among the paths through the switches
// and among the trees of the receiving rank. A message is where such a part meets a cell.
#pragma once

#include "plan/collective/cluster/duties.hpp"
#include "plan/collective/cluster/interval.hpp"
#include "plan/collective/cluster/island_trees.hpp"
#include "plan/collective/cluster/patterns.hpp"
#include "plan/collective/cluster/rails.hpp"

namespace topoplan::planner::collectives::cluster {

class ClusterSpread : public Pattern {
 public:
  ClusterSpread(std::shared_ptr<const Cluster> cluster, const SpreadRequest& request);

  void add_loads(LinkLoads& loads) const override;
  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override;
  [[nodiscard]] double steps(std::uint32_t pieces) const override {
    return std::ceil(steps_.messages * pieces + steps_.once);
  }
  [[nodiscard]] double search_work() const override { return search_work_; }
  [[nodiscard]] std::string describe() const override;

 private:
  class Counter;
  class Unroller;

  using PortLoad = Cluster::PortLoad;

  [[nodiscard]] std::uint32_t root_island() const {
    return cluster_->island_of(cluster_->network().ranks()[request_.root]);
  }
  /// Islands of a class share their trees, but the root's island has all of the data at one rank.
  [[nodiscard]] std::size_t tree_set(std::uint32_t island) const {
    return request_.origin == DataStart::root && island == root_island() ? trees_.size() - 1
                                                                         : cluster_->class_of(island);
  }
  [[nodiscard]] std::span<const PortLoad> port_loads(std::uint32_t island) const {
    return std::span(port_loads_).subspan(first_port_[island], first_port_[island + 1] - first_port_[island]);
  }
  /// The ranks at which an island's own stretch of the line starts, with their shares of it.
  [[nodiscard]] std::vector<std::pair<Rank, double>> starting_ranks(std::uint32_t island) const;
  /// By rank, what it has to pass to the others in its island.
  [[nodiscard]] std::vector<ArcLoad> arrivals(std::uint32_t island) const;

  void count_handovers();
  [[nodiscard]] double network_time() const;
  [[nodiscard]] IslandTrees::SidePaths side_paths(std::uint32_t island) const;
  void grow_trees();
  void lay_out_stages();
  [[nodiscard]] Stage network_stage(std::uint32_t level) const;
  /// Calls visit(arc, load) for all but the links between switches, and returns the load of all the trees' edges.
  ArcLoad for_each_island_load(const std::function<void(ArcIndex, const ArcLoad&)>& visit) const;

  std::shared_ptr<const Cluster> cluster_;
  SpreadRequest request_;
  Duties duties_;
  Rails rails_;
  Multipath multipath_;
  double cells_ = 0;           // For each piece.
  double cells_per_wave_ = 0;  // So many keep every port of a group busy.

  std::vector<double> own_;  // By island, the share of the data that starts there.
  std::vector<std::size_t> first_port_{0};
  std::vector<PortLoad> port_loads_;
  std::vector<double> parts_;                   // By port, the parts of handovers that it receives.
  std::vector<double> switch_loads_;            // By arc.
  double cuts_per_share_ = 0;                   // Between switches: the messages that a path's ends add.
  std::vector<std::vector<bool>> sends_at_;     // By level and island.
  std::vector<std::vector<bool>> receives_at_;  // The same.
  std::vector<IslandTrees> trees_;
  double search_work_ = 0;
  std::vector<Stage> stages_;
  std::vector<std::uint32_t> level_stages_;  // Where each level's handovers are among the stages.
  bool sends_own_shards_ = false;  // Each rank's port takes just that rank's shard, so nothing is relayed first.
  mutable ArcLoad steps_;          // Counted by add_loads, which visits every island anyway.
};

}  // namespace topoplan::planner::collectives::cluster
