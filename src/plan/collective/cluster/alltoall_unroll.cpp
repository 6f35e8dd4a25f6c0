#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "plan/collective/cluster/alltoall.hpp"
#include "plan/collective/cluster/interval.hpp"

namespace topoplan::planner::collectives::cluster {

class ClusterAlltoall::Unroller {
 public:
  Unroller(const ClusterAlltoall& plan, const Layout& layout, std::uint32_t pieces, Emitter& emitter)
      : plan_(plan), cluster_(*plan.cluster_), layout_(layout), pieces_(pieces), emitter_(emitter) {}

  void run() {
    const std::vector<bool> concerned = cluster_.islands_in_focus(emitter_);
    std::vector<std::uint32_t> everyone(cluster_.island_count());
    std::iota(everyone.begin(), everyone.end(), 0);
    std::vector<std::uint32_t> in_focus;
    std::copy_if(everyone.begin(), everyone.end(), std::back_inserter(in_focus),
                 [&](std::uint32_t island) { return concerned[island]; });
    for (const std::uint32_t from : everyone) {
      for (const std::uint32_t to : concerned[from] ? everyone : in_focus) {
        from == to ? send_within(from) : send_between(from, to);
      }
    }
  }

 private:
  [[nodiscard]] Range block(std::uint32_t from_island, Rank from, std::uint32_t to_island, Rank to) const {
    return layout_.shard(std::uint64_t{cluster_.rank_in(from_island, from)} * cluster_.network().rank_count() +
                         cluster_.rank_in(to_island, to));
  }

  /// Along path_. The pieces are those of the whole block.
  void send(Range block, Interval part, std::uint32_t stage, double turn) {
    const Emitter::Route route = emitter_.route(path_);
    const double from = part.from * pieces_;
    const double to = part.to * pieces_;
    for (auto piece = static_cast<std::uint32_t>(from); route != absent && piece < to; ++piece) {
      const Range whole = layout_.slice(block, piece, 1, pieces_);
      emitter_.send(route, layout_.part(whole, std::max(from - piece, 0.0), std::min(to - piece, 1.0)), {stage, turn});
    }
  }

  void relay(std::uint32_t island, Rank from, Rank to, Range block, Interval part, std::uint32_t stage, double turn) {
    const Tree& path = plan_.paths_[cluster_.class_of(island)].between(from, to);
    for (std::uint32_t edge = 0; edge < path.edge_count(); ++edge) {
      path_.clear();
      cluster_.append_inside(island, path.path(edge), path_);
      send(block, part, stage + edge, turn);
    }
  }

  void send_within(std::uint32_t island) {
    const Rank ranks = cluster_.island(island).rank_count;
    for (Rank ahead = 1; ahead < ranks; ++ahead) {
      for (Rank from = 0; from < ranks; ++from) {
        const Rank to = (from + ahead) % ranks;
        relay(island, from, to, block(island, from, island, to), {}, plan_.first_stage_ + 1, 1.0 * ahead / ranks);
      }
    }
  }

  void send_between(std::uint32_t from, std::uint32_t to) {
    const Cohort& senders = cluster_.cohort(from);
    const Cohort& receivers = cluster_.cohort(to);
    matching_.pair(plan_.rails_, cluster_.cohort_of(from), cluster_.cohort_of(to));
    const std::vector<Match>& matches = matching_.matches();
    const std::vector<double> shares = port_shares(senders, matches);
    const std::vector<Access> accesses =
        matching_.complete() ? plan_.members_[cluster_.cohort_of(from)].accesses : divide_ports(senders, shares);
    // At any moment every island sends to the one that is so far ahead, and near and far ones take turns.
    const double turn = evenly_spread((to + cluster_.island_count() - from) % cluster_.island_count());
    for (auto first = accesses.begin(), end = first; first != accesses.end(); first = end) {
      end = std::find_if(first, accesses.end(), [&](const Access& access) { return access.rank != first->rank; });
      std::vector<std::pair<const Match*, Interval>> parts;
      Cutter cutter(0, 1);
      for (const Access& access : std::span(first, end)) {
        for (const Match& match : matches) {
          if (match.out == access.port) {
            parts.emplace_back(&match,
                               cutter.next(access.share * senders.rank_count * match.share / shares[match.out], false));
          }
        }
      }
      parts.back().second.to = 1;
      for (Rank receiver = 0; receiver < receivers.rank_count; ++receiver) {
        for (const auto& [match, part] : parts) {
          send_part(from, first->rank, to, (receiver + first->rank + 1) % receivers.rank_count, *match, part, turn);
        }
      }
    }
  }

  /// The blocks that like ranks of one cohort send to another share the line of the paths, so that few have to be cut.
  [[nodiscard]] Interval window(std::uint32_t from, Rank sender, std::uint32_t to, Rank receiver) const {
    const auto place = [&](std::uint32_t island) -> std::uint64_t {
      const std::vector<std::uint32_t>& islands = cluster_.cohort(island).islands;
      return std::lower_bound(islands.begin(), islands.end(), island) - islands.begin();
    };
    const bool same = cluster_.cohort_of(from) == cluster_.cohort_of(to);
    const std::uint64_t partners = cluster_.cohort(to).islands.size() - (same ? 1 : 0);
    const std::uint64_t pairs = cluster_.cohort(from).islands.size() * partners;
    const std::uint64_t count = pairs * cluster_.cohort(to).rank_count;
    const std::uint64_t pair = place(from) * partners + place(to) - (same && to > from ? 1 : 0);
    const std::uint64_t shift =
        scramble(sender + scramble(cluster_.cohort_of(from) * plan_.members_.size() + cluster_.cohort_of(to)));
    const auto number = static_cast<double>((receiver * pairs + pair + shift % count) % count);
    return {number / static_cast<double>(count), (number + 1) / static_cast<double>(count)};
  }

  void send_part(std::uint32_t from, Rank sender, std::uint32_t to, Rank receiver, const Match& match, Interval part,
                 double turn) {
    const Cohort::Cable& out = cluster_.cohort(from).ports[match.out];
    const Cohort::Cable& in = cluster_.cohort(to).ports[match.in];
    const Range whole = block(from, sender, to, receiver);
    relay(from, sender, out.gateway, whole, part, 0, turn);
    if (emitter_.concerns(cluster_.island(from).nodes[out.gateway]) ||
        emitter_.concerns(cluster_.island(to).nodes[in.gateway])) {
      const auto [low, high] = window(from, sender, to, receiver);
      const auto send_over = [&, low = low, high = high](std::span<const ArcIndex> between, double start, double end) {
        path_.clear();
        cluster_.append_way_out(from, match.out, path_);
        path_.insert(path_.end(), between.begin(), between.end());
        cluster_.append_way_in(to, match.in, path_);
        send(whole, part.part((start - low) / (high - low), (end - low) / (high - low)), plan_.first_stage_, turn);
      };
      plan_.multipath_.for_each_path(out.leaf, in.leaf, low, high, cache_, send_over);
    }
    relay(to, in.gateway, receiver, whole, part, plan_.first_stage_ + 1, turn);
  }

  const ClusterAlltoall& plan_;
  const Cluster& cluster_;
  const Layout& layout_;
  std::uint32_t pieces_;
  Emitter& emitter_;
  Rails::Matching matching_{};
  Multipath::Cache cache_{};
  Path path_;
};

void ClusterAlltoall::unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const {
  Unroller(*this, layout, pieces, emitter).run();
}

}  // namespace topoplan::planner::collectives::cluster
