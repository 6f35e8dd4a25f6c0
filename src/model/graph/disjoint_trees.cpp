#include "model/graph/disjoint_trees.hpp"

#include <algorithm>
#include <queue>

#include "base/interruption.hpp"

namespace topoplan::inline model::inline graph {
namespace {

class Growth {
 public:
  Growth(const Network& network, std::size_t count, double rate)
      : network_(network), trees_(count), flow_(network.arcs().size()), came_by_(network.node_count() + count) {
    for (const Arc& arc : network.arcs()) {
      const bool direct = network.is_rank(arc.from) && network.is_rank(arc.to);
      lanes_.push_back(direct ? static_cast<int>(std::min(arc.capacity / rate * (1 + 1e-9), 1e6)) : 0);
    }
  }

  std::vector<Tree> run(NodeIndex root) {
    for (Growing& tree : trees_) {
      tree.depth.assign(network_.node_count(), absent);
      reach(tree, root, 0);
    }
    for (Rank size = 1; size < network_.rank_count(); ++size) {
      for (std::size_t tree = 0; tree < trees_.size(); ++tree) {
        if (!extend(tree)) {
          return {};
        }
      }
    }
    std::vector<Tree> finished;
    for (Growing& tree : trees_) {
      finished.push_back(std::move(tree.edges));
    }
    return finished;
  }

 private:
  struct Growing {
    Tree edges;
    std::vector<std::uint32_t> depth;
    std::queue<ArcIndex> frontier;
    NodeIndex feeds = absent;  // Where it puts its unit into the flow.
  };
  /// One step of a search, which runs over the nodes and, numbered after them, the trees.
  struct Step {
    std::uint32_t towards_sink = absent;
    ArcIndex arc = absent;
  };

  void reach(Growing& tree, NodeIndex node, std::uint32_t depth) {
    tree.depth[node] = depth;
    for (const ArcIndex arc : network_.out(node)) {
      tree.frontier.push(arc);
    }
  }

  /// An arc that is unsafe now stays so, and is not tried again.
  bool extend(std::size_t number) {
    allow_interruption();
    Growing& tree = trees_[number];
    for (; !tree.frontier.empty(); tree.frontier.pop()) {
      const ArcIndex index = tree.frontier.front();
      const Arc& arc = network_.arc(index);
      if (lanes_[index] > 0 && tree.depth[arc.to] == absent && is_safe(number, arc)) {
        --lanes_[index];
        tree.edges.add_edge({&index, 1}, tree.depth[arc.from]);
        reach(tree, arc.to, tree.depth[arc.from] + 1);
        return true;
      }
    }
    return false;
  }

  /// Whether a unit for every tree can reach the arc's end, from its start or, one each, from the other trees.
  bool is_safe(std::size_t grower, const Arc& arc) {
    for (const ArcIndex used : flowing_) {
      flow_[used] = 0;
    }
    flowing_.clear();
    for (Growing& tree : trees_) {
      tree.feeds = absent;
    }
    for (std::size_t unit = 0; unit < trees_.size(); ++unit) {
      const std::uint32_t source = find_source(grower, arc);
      if (source == absent) {
        return false;
      }
      augment(source, arc.to);
    }
    return true;
  }

  std::uint32_t find_source(std::size_t grower, const Arc& goal) {
    for (const std::uint32_t place : queue_) {
      came_by_[place] = {};
    }
    queue_.clear();
    const auto visit = [&](std::uint32_t place, Step step, bool open) {
      if (open && came_by_[place].towards_sink == absent) {
        came_by_[place] = step;
        queue_.push_back(place);
      }
    };
    const auto nodes = static_cast<std::uint32_t>(network_.node_count());
    visit(goal.to, {goal.to}, true);
    for (std::size_t next = 0; next < queue_.size();) {
      const std::uint32_t place = queue_[next++];
      if (place == goal.from || (place >= nodes && trees_[place - nodes].feeds == absent)) {
        return place;
      }
      if (place >= nodes) {
        visit(trees_[place - nodes].feeds, {place}, true);
        continue;
      }
      for (std::uint32_t tree = 0; tree < trees_.size(); ++tree) {
        visit(nodes + tree, {place}, tree != grower && trees_[tree].depth[place] != absent);
      }
      for (const ArcIndex arc : network_.in(place)) {
        visit(network_.arc(arc).from, {place, arc}, flow_[arc] < lanes_[arc]);
      }
      for (const ArcIndex arc : network_.out(place)) {
        visit(network_.arc(arc).to, {place, arc}, flow_[arc] > 0);
      }
    }
    return absent;
  }

  void augment(std::uint32_t source, NodeIndex sink) {
    for (std::uint32_t place = source; place != sink; place = came_by_[place].towards_sink) {
      const Step step = came_by_[place];
      if (place >= network_.node_count()) {
        trees_[place - network_.node_count()].feeds = step.towards_sink;
      } else if (step.arc != absent) {
        flow_[step.arc] += network_.arc(step.arc).from == place ? 1 : -1;
        flowing_.push_back(step.arc);
      }
    }
  }

  const Network& network_;
  std::vector<Growing> trees_;
  std::vector<int> lanes_;
  std::vector<int> flow_;
  std::vector<ArcIndex> flowing_;
  std::vector<Step> came_by_;
  std::vector<std::uint32_t> queue_;
};

}  // namespace

std::vector<Tree> disjoint_trees(const Network& network, Rank root, std::size_t count, double rate) {
  return Growth(network, count, rate).run(network.ranks()[root]);
}

}  // namespace topoplan::inline model::inline graph
