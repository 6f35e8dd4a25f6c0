#include "plan/collective/forest.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/random.hpp"
#include "base/words.hpp"

namespace topoplan::planner::collectives {
namespace {

class Forest : public Pattern {
 public:
  Forest(const Network& network, std::vector<TreeSet> sets) : network_(network), sets_(std::move(sets)) {
    for (const TreeSet& set : sets_) {
      double total = 0;
      for (const WeightedTree& tree : set.trees) {
        total += tree.weight;
      }
      const double share = set.shard == TreeSet::whole_vector ? 1 : 1.0 / network.rank_count();
      double before = 0;
      for (const auto& [tree, weight] : set.trees) {
        parts_.push_back({&tree, set.shard, before / total, (before + weight) / total, share * weight / total,
                          share * weight / total / narrowest(tree)});
        before += weight;
        height_ = std::max(height_, tree.height());
        longest_ = std::max(longest_, parts_.back().duration);
      }
    }
  }

  void add_loads(LinkLoads& loads) const override {
    std::vector<std::vector<std::pair<std::uint32_t, std::uint32_t>>> edges_by_depth;
    for (std::uint32_t part = 0; part < parts_.size(); ++part) {
      const Tree& tree = *parts_[part].tree;
      edges_by_depth.resize(std::max<std::size_t>(edges_by_depth.size(), tree.height()));
      for (std::uint32_t edge = 0; edge < tree.edge_count(); ++edge) {
        edges_by_depth[tree.depth(edge)].emplace_back(part, edge);
      }
    }
    for (const auto& edges : edges_by_depth) {
      for (const auto& [number, edge] : edges) {
        const Part& part = parts_[number];
        const double relative = part.duration / longest_;
        loads.carry(part.tree->path(edge), {part.share, relative, 1 - relative});
        loads.trip(part.tree->path(edge), part.share / relative);
      }
      loads.end_stage();
    }
  }

  void unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const override {
    std::vector<Range> ranges;
    for (std::size_t number = 0; number < parts_.size(); ++number) {
      const Part& part = parts_[number];
      const Range whole = part.shard == TreeSet::whole_vector ? layout.whole() : layout.shard(part.shard);
      const Range range = layout.part(whole, part.from, part.to);
      const std::uint32_t count = pieces_of(part.duration, pieces);
      ranges.clear();
      for (std::uint32_t piece = 0; piece < count; ++piece) {
        ranges.push_back(layout.slice(range, piece, 1, count));
      }
      // Trees take turns out of step with each other, so that the mix on each link stays even.
      const double phase = evenly_spread(number);
      const auto heights = part.tree->heights(network_);
      for (std::size_t edge = 0; edge < part.tree->edge_count(); ++edge) {
        const std::uint32_t depth = part.tree->depth(edge);
        const Emitter::Route route = emitter.route(part.tree->path(edge));
        for (std::uint32_t piece = 0; piece < count && route != absent; ++piece) {
          emitter.send(route, ranges[piece],
                       {depth, (piece + phase) * pieces / count, 0, height_ - depth - heights[edge]});
        }
      }
    }
  }

  [[nodiscard]] double steps(std::uint32_t pieces) const override {
    const auto [known, is_new] = steps_.try_emplace(pieces);
    for (auto part = parts_.begin(); is_new && part != parts_.end(); ++part) {
      known->second += static_cast<double>(part->tree->edge_count()) * pieces_of(part->duration, pieces);
    }
    return known->second;
  }

  [[nodiscard]] bool cuts_depend_on_links() const override { return true; }

  [[nodiscard]] std::string describe() const override {
    const bool paths = sets_.size() > network_.rank_count();
    return "the message is split over " + words::counted(parts_.size(), paths ? "path" : "tree");
  }

 private:
  struct Part {
    const Tree* tree;
    std::uint64_t shard;
    double from;
    double to;
    double share;
    double duration;  // For each byte of the size, on its narrowest arc.
  };

  [[nodiscard]] double narrowest(const Tree& tree) const {
    double capacity = infinity;
    for (const ArcIndex arc : tree.arcs()) {
      capacity = std::min(capacity, network_.arc(arc).capacity);
    }
    return capacity;
  }

  /// The slowest tree has `pieces`, and the others have pieces that take no longer than its.
  [[nodiscard]] std::uint32_t pieces_of(double duration, std::uint32_t pieces) const {
    return static_cast<std::uint32_t>(std::max(1.0, std::ceil(duration / longest_ * pieces - 1e-6)));
  }

  const Network& network_;
  std::vector<TreeSet> sets_;
  std::vector<Part> parts_;
  double longest_ = 0;
  std::uint32_t height_ = 0;
  mutable std::map<std::uint32_t, double> steps_;  // Only the planner asks, and it asks often.
};

}  // namespace

std::shared_ptr<const Pattern> make_forest(const Network& network, std::vector<TreeSet> sets) {
  return std::make_shared<Forest>(network, std::move(sets));
}

}  // namespace topoplan::planner::collectives
