#include "plan/collective/cluster/island_trees.hpp"

#include <algorithm>
#include <utility>

#include "model/graph/cheap_trees.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {

namespace {

std::vector<std::vector<WeightedTree>> pack_without(const std::vector<bool>& left_out, const Network& network,
                                                    congestion::PackingRequest request, congestion::Budget& budget) {
  std::vector<bool> kept = left_out;
  kept.flip();
  const Network rest = network.only(kept);
  const auto in_whole = [&](ArcIndex arc) { return network.find(rest.arc(arc).from, rest.arc(arc).to); };
  std::vector<double> background(rest.arcs().size());
  for (ArcIndex arc = 0; arc < background.size(); ++arc) {
    background[arc] = request.background[in_whole(arc)];
  }
  request.background = std::move(background);
  auto packed = congestion::pack_trees(rest, request, budget);
  Path path;
  for (auto& trees : packed) {
    for (WeightedTree& weighted : trees) {
      const Tree found = std::exchange(weighted.tree, {});
      for (std::size_t edge = 0; edge < found.edge_count(); ++edge) {
        path.clear();
        std::ranges::transform(found.path(edge), std::back_inserter(path), in_whole);
        weighted.tree.add_edge(path, found.depth(edge));
      }
    }
  }
  return packed;
}

}  // namespace

IslandTrees::IslandTrees(const Network& network, const congestion::PackingRequest& request, const SidePaths& side,
                         congestion::Budget& budget)
    : trees_(network.rank_count()) {
  std::vector<double> prices;
  for (const Arc& arc : network.arcs()) {
    prices.push_back(1 / arc.capacity);
  }
  CheapTrees search(network, request.there_and_back);
  for (Rank root = 0; root < network.rank_count(); ++root) {
    if (request.amounts[root] > 0) {
      search.explore_until(root, network.ranks(), prices, 0);
      trees_[root].push_back({search.paths_to_all()});
    }
  }
  measure(network, request);
  if (time_ > request.target * (1 + thresholds::island_tolerance)) {
    const IslandTrees shortest = *this;
    trees_ = side.allowed || side.arcs.empty() ? congestion::pack_trees(network, request, budget)
                                               : pack_without(side.arcs, network, request, budget);
    measure(network, request);
    if (time_ * (1 + thresholds::island_tolerance) > shortest.time_) {
      *this = shortest;
    }
  }
  const auto takes_side_path = [&](const WeightedTree& weighted) {
    return std::ranges::any_of(weighted.tree.arcs(), [&](ArcIndex arc) { return side.arcs[arc]; });
  };
  for (const auto& trees : trees_) {
    takes_side_path_ |= !side.arcs.empty() && std::ranges::any_of(trees, takes_side_path);
  }
}

void IslandTrees::measure(const Network& network, const congestion::PackingRequest& request) {
  std::vector<ArcLoad> loads(network.arcs().size());
  height_ = 0;
  for (Rank root = 0; root < network.rank_count(); ++root) {
    add_loads(root, {request.amounts[root]}, loads);
    for (const WeightedTree& tree : trees_[root]) {
      height_ = std::max(height_, tree.tree.height());
    }
  }
  time_ = 0;
  for (ArcIndex arc = 0; arc < loads.size(); ++arc) {
    const double back = request.there_and_back ? loads[network.twin(arc)].share : 0;
    time_ = std::max(time_, (request.background[arc] + loads[arc].share + back) / network.arc(arc).capacity);
  }
}

ArcLoad IslandTrees::add_loads(Rank root, const ArcLoad& traffic, std::vector<ArcLoad>& loads) const {
  ArcLoad all;
  for (const auto& [tree, weight] : trees_[root]) {
    const ArcLoad part{traffic.share * weight, traffic.messages * weight, traffic.once};
    for (const ArcIndex arc : tree.arcs()) {
      add(loads[arc], part);
    }
    add(all, part.times(static_cast<double>(tree.edge_count())));
  }
  return all;
}

void IslandTrees::include_trips(const Network& network, double share, std::span<Stage> stages) const {
  std::vector<double> copies(network.arcs().size());
  for (const auto& trees : trees_) {
    for (const auto& [tree, weight] : trees) {
      for (std::size_t edge = 0; edge < tree.edge_count(); ++edge) {
        Stage& stage = stages[tree.depth(edge)];
        stage.include_trip(network, tree.path(edge), share);
        stage.ends_at_switch |= !network.is_rank(network.arc(tree.path(edge).back()).to);
        stage.takes_side_path |= takes_side_path_;
        for (const ArcIndex arc : tree.path(edge)) {
          ++copies[arc];
          stage.busiest.include({copies[arc] * share, copies[arc]}, network.arc(arc).capacity);
        }
      }
      for (const ArcIndex arc : tree.arcs()) {
        copies[arc] = 0;
      }
    }
  }
}

}  // namespace topoplan::planner::collectives::cluster
