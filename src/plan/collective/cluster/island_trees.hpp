// The trees by which an island passes what one of its ranks has received to all the others.
#pragma once

#include <vector>

#include "plan/collective/link_loads.hpp"
#include "plan/congestion/tree_packing.hpp"

namespace topoplan::planner::collectives::cluster {

class IslandTrees {
 public:
  IslandTrees() = default;
  /// The arcs that do not belong to the scale-up links which join the island's ranks. Empty if there are no such links.
  struct SidePaths {
    std::vector<bool> arcs;
    bool allowed = true;
  };

  /// Each root sends by its shortest paths if that meets the request's target. Otherwise the trees are packed.
  IslandTrees(const Network& network, const congestion::PackingRequest& request, const SidePaths& side,
              congestion::Budget& budget);

  /// Their weights add up to 1.
  [[nodiscard]] const std::vector<WeightedTree>& from(Rank root) const { return trees_[root]; }
  [[nodiscard]] std::uint32_t height() const { return height_; }
  /// How long the busiest link takes for the request.
  [[nodiscard]] double time() const { return time_; }

  /// Adds to `loads`, by arc, what it takes to spread `traffic` from a root. Returns the same for all edges together.
  ArcLoad add_loads(Rank root, const ArcLoad& traffic, std::vector<ArcLoad>& loads) const;
  /// Accounts for the way of one message of `share` through the trees, in one of `stages` for each depth.
  void include_trips(const Network& network, double share, std::span<Stage> stages) const;

 private:
  void measure(const Network& network, const congestion::PackingRequest& request);

  std::vector<std::vector<WeightedTree>> trees_;
  std::uint32_t height_ = 0;
  double time_ = 0;
  bool takes_side_path_ = false;
};

}  // namespace topoplan::planner::collectives::cluster
