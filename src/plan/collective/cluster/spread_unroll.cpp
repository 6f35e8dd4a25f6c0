#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "base/random.hpp"
#include "plan/collective/cluster/spread.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

/// Steps of this length visit all of `count` places, and at any time have visited them about evenly.
std::uint64_t golden_stride(std::uint64_t count) {
  auto stride = static_cast<std::uint64_t>(std::llround(static_cast<double>(count) / std::numbers::phi));
  while (std::gcd(stride, count) != 1) {
    ++stride;
  }
  return stride;
}

}  // namespace

class ClusterSpread::Unroller {
 public:
  Unroller(const ClusterSpread& spread, const Layout& layout, std::uint32_t pieces, Emitter& emitter)
      : spread_(spread),
        cluster_(*spread.cluster_),
        layout_(layout),
        emitter_(emitter),
        pieces_(pieces),
        cells_(spread.cells_ * pieces),
        waves_(static_cast<std::uint64_t>(std::max(1.0, std::round(cells_ / spread.cells_per_wave_)))),
        stride_(golden_stride(waves_)),
        concerned_(cluster_.islands_in_focus(emitter)) {
    const auto waves = static_cast<double>(waves_);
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
          spread_inside(stretch.holder, entry.first, cutter.next(entry.second, &entry == &ranks.back()),
                        spread_.sends_own_shards_ ? 1 : 0, 0);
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
        send_over_all_paths(handover, match, part);
      }
      if (concerned_[handover.receiver]) {
        spread_inside(handover.receiver, in.gateway, part, stage + 1, handover.turn);
      }
    }
  }

  void send_over_all_paths(const Handover& handover, const Match& match, Interval part) {
    const std::uint32_t out = cluster_.cohort(handover.sender).ports[match.out].leaf;
    const std::uint32_t in = cluster_.cohort(handover.receiver).ports[match.in].leaf;
    // Each pair of islands starts with another path, or else all of a wave would take the same spine.
    const double shift = evenly_spread(handover.sender + std::uint64_t{handover.receiver} * 2);
    double start = 0;
    spread_.multipath_.for_each_path(out, in, 0, shift, cache_,
                                     [&](auto /*between*/, double from, double /*to*/) { start = from; });
    const auto turned = [&](double place, bool before) { return before ? 1 - (start - place) : place - start; };
    spread_.multipath_.for_each_path(out, in, 0, 1, cache_, [&](auto between, double from, double to) {
      path_.clear();
      cluster_.append_way_out(handover.sender, match.out, path_);
      path_.insert(path_.end(), between.begin(), between.end());
      cluster_.append_way_in(handover.receiver, match.in, path_);
      const bool before = from < start;
      send(part.part(turned(from, before), turned(to, before)), spread_.level_stages_[handover.level], handover.turn);
    });
  }

  void spread_inside(std::uint32_t island, Rank root, Interval interval, std::uint32_t stage, double turn) {
    const auto& trees = spread_.trees_[spread_.tree_set(island)].from(root);
    Cutter cutter(interval.from, interval.to);
    for (const WeightedTree& weighted : trees) {
      const Interval part = cutter.next(weighted.weight, &weighted == &trees.back());
      for (std::size_t edge = 0; edge < weighted.tree.edge_count(); ++edge) {
        path_.clear();
        cluster_.append_inside(island, weighted.tree.path(edge), path_);
        send(part, stage + weighted.tree.depth(edge), turn);
      }
    }
  }

  /// Along path_, a message for each cell that the interval touches.
  void send(Interval interval, std::uint32_t stage, double turn) {
    const Emitter::Route route = emitter_.route(path_);
    // Rounding must not leave a sliver of the next cell, which may be another rank's shard.
    const auto in_cells = [&](double place) {
      const double nearest = std::round(place * cells_);
      return std::abs(place * cells_ - nearest) < 1e-6 ? nearest : place * cells_;
    };
    const double from = in_cells(interval.from);
    const double to = in_cells(interval.to);
    for (auto cell = static_cast<std::uint64_t>(from); route != absent && static_cast<double>(cell) < to; ++cell) {
      const Range whole = shards_.empty()
                              ? layout_.slice(layout_.whole(), cell, 1, static_cast<std::uint64_t>(cells_))
                              : layout_.slice(layout_.shard(shards_[cell / pieces_]), cell % pieces_, 1, pieces_);
      const auto start = static_cast<double>(cell);
      const Range range = layout_.part(whole, std::max(from - start, 0.0), std::min(to - start, 1.0));
      // Any run of cells is spread evenly over the waves, so that every holder and every port is busy throughout.
      const auto wave = static_cast<double>(cell % waves_ * stride_ % waves_);
      emitter_.send(route, range, {stage, wave / static_cast<double>(waves_) * span_ + turn * wave_});
    }
  }

  const ClusterSpread& spread_;
  const Cluster& cluster_;
  const Layout& layout_;
  Emitter& emitter_;
  std::uint32_t pieces_;
  double cells_;
  std::uint64_t waves_;
  std::uint64_t stride_;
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

}  // namespace topoplan::planner::collectives::cluster
