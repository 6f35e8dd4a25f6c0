#include "plan/collective/cluster/island_paths.hpp"

#include <algorithm>

#include "model/graph/cheap_trees.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {

IslandPaths::IslandPaths(const Network& network) : ranks_(network.rank_count()), paths_(std::size_t{ranks_} * ranks_) {
  // An arc's price rises with its use just enough to break ties, so a slow side link is left alone.
  std::vector<double> prices;
  for (const Arc& arc : network.arcs()) {
    prices.push_back(1 / arc.capacity);
  }
  CheapTrees search(network, false);
  const Rank per_search = (ranks_ + thresholds::searches_per_rank - 1) / thresholds::searches_per_rank;
  for (Rank first = 1; first < ranks_; first += per_search) {
    for (Rank from = 0; from < ranks_; ++from) {
      search.explore_until(from, network.ranks(), prices, 0);
      for (Rank ahead = first; ahead < std::min(ranks_, first + per_search); ++ahead) {
        const Rank to = (from + ahead) % ranks_;
        const Tree& path = paths_[std::size_t{from} * ranks_ + to] = search.path_to(to);
        most_edges_ = std::max(most_edges_, path.height());
        for (const ArcIndex arc : path.arcs()) {
          prices[arc] += 1 / network.arc(arc).capacity / ranks_;
        }
      }
    }
  }
}

void IslandPaths::include_trips(const Network& network, double share, Stage& stage) const {
  for (const Tree& path : paths_) {
    for (std::size_t edge = 0; edge < path.edge_count(); ++edge) {
      stage.include_trip(network, path.path(edge), share);
      for (const ArcIndex arc : path.path(edge)) {
        stage.busiest.include({share, 1}, network.arc(arc).capacity);
      }
    }
  }
}

}  // namespace topoplan::planner::collectives::cluster
