#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "collective/cluster/spread.hpp"
#include "congestion/thresholds.hpp"
#include "graph/random.hpp"

namespace topoplan {

class ClusterSpread::Unroller {
 public:
  Unroller(const ClusterSpread& spread, const Layout& layout, std::uint32_t pieces, Emitter& emitter)
      : spread_(spread),
        cluster_(*spread.cluster_),
        layout_(layout),
        emitter_(emitter),
        pieces_(pieces),
        cells_(spread.cells_ * pieces),
        concerned_(cluster_.islands_in_focus(emitter)) {
    const double waves = cells_ / spread.cells_per_wave_;
    // Shards are all there at the start, so the outer levels go well ahead. Otherwise each level follows closely.
    span_ = spread.request_.origin == DataStart::shards ? std::min(waves, thresholds::shard_turns)
                                                        : waves * thresholds::turns_per_wave;
    wave_ = std::min(1.0, span_ / waves);
    if (spread.request_.origin == DataStart::shards) {
      for (const Duties::Stretch& stretch : spread.duties_.origins()) {
        for (Rank rank = 0; rank < cluster_.island(stretch.holder).rank_count; ++rank) {
          shards_.push_back(cluster_.rank_in(stretch.holder, rank));
        }
      }
    }
  }

  void unroll() {
    double start = 0;
    for (const Duties::Stretch& stretch : spread_.duties_.origins()) {
      if (concerned_[stretch.holder]) {
        Cutter cutter(start, stretch.end);
        const auto ranks = spread_.starting_ranks(stretch.holder);
        for (const auto& entry : ranks) {
          spread_inside(stretch.holder, entry.first, cutter.next(entry.second, &entry == &ranks.back()), 0);
        }
      }
      start = stretch.end;
    }
    spread_.duties_.for_each_handover([&](const Handover& handover) {
      if (concerned_[handover.sender] || concerned_[handover.receiver]) {
        hand_over(handover);
      }
    });
  }

 private:
  void hand_over(const Handover& handover) {
    const std::uint32_t stage = spread_.level_stages_[handover.level];
    matching_.pair(spread_.rails_, cluster_.cohort_of(handover.sender), cluster_.cohort_of(handover.receiver));
    Cutter cutter(handover.from, handover.to);
    for (const Match& match : matching_.matches()) {
      const Interval part = cutter.next(match.share, &match == &matching_.matches().back());
      const Cohort::Cable& out = cluster_.cohort(handover.sender).ports[match.out];
      const Cohort::Cable& in = cluster_.cohort(handover.receiver).ports[match.in];
      if (emitter_.concerns(cluster_.island(handover.sender).nodes[out.gateway]) ||
          emitter_.concerns(cluster_.island(handover.receiver).nodes[in.gateway])) {
        spread_.multipath_.for_each_path(out.leaf, in.leaf, 0, 1, cache_, [&](auto between, double from, double to) {
          path_.clear();
          cluster_.append_way_out(handover.sender, match.out, path_);
          path_.insert(path_.end(), between.begin(), between.end());
          cluster_.append_way_in(handover.receiver, match.in, path_);
          send(part.part(from, to), stage, handover.turn);
        });
      }
      if (concerned_[handover.receiver]) {
        spread_inside(handover.receiver, in.gateway, part, stage + 1);
      }
    }
  }

  void spread_inside(std::uint32_t island, Rank root, Interval interval, std::uint32_t stage) {
    const auto& trees = spread_.trees_[spread_.tree_set(island)].from(root);
    Cutter cutter(interval.from, interval.to);
    for (const WeightedTree& weighted : trees) {
      const Interval part = cutter.next(weighted.weight, &weighted == &trees.back());
      for (std::size_t edge = 0; edge < weighted.tree.edge_count(); ++edge) {
        path_.clear();
        cluster_.append_inside(island, weighted.tree.path(edge), path_);
        send(part, stage + weighted.tree.depth(edge), 0);
      }
    }
  }

  /// Along path_, a message for each cell that the interval touches.
  void send(Interval interval, std::uint32_t stage, double turn) {
    const Emitter::Route route = emitter_.route(path_);
    const double from = interval.from * cells_;
    const double to = interval.to * cells_;
    for (auto cell = static_cast<std::uint64_t>(from); route != absent && static_cast<double>(cell) < to; ++cell) {
      const Range whole = shards_.empty()
                              ? layout_.slice(layout_.whole(), cell, 1, static_cast<std::uint64_t>(cells_))
                              : layout_.slice(layout_.shard(shards_[cell / pieces_]), cell % pieces_, 1, pieces_);
      const auto start = static_cast<double>(cell);
      const Range range = layout_.part(whole, std::max(from - start, 0.0), std::min(to - start, 1.0));
      // Any run of cells is spread evenly over the time, so that every holder and every port is busy throughout.
      emitter_.send(route, range, {stage, evenly_spread(cell) * span_ + turn * wave_});
    }
  }

  const ClusterSpread& spread_;
  const Cluster& cluster_;
  const Layout& layout_;
  Emitter& emitter_;
  std::uint32_t pieces_;
  double cells_;
  double span_ = 0;  // The turns that all the cells take, and that one wave of them takes.
  double wave_ = 0;
  std::vector<bool> concerned_;
  std::vector<Rank> shards_;  // In the order of the line.
  Rails::Matching matching_;
  Multipath::Cache cache_;
  Path path_;
};

void ClusterSpread::unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const {
  Unroller(*this, layout, pieces, emitter).unroll();
}

}  // namespace topoplan
