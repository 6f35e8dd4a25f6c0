#include "model/paths/router.hpp"

#include <algorithm>
#include <utility>

#include "base/interruption.hpp"
#include "model/paths/dijkstra.hpp"

namespace topoplan::inline model::inline paths {
namespace {

bool routes_exactly(const Network& network) {
  constexpr std::size_t small = 2'000'000;
  return network.rank_count() * network.arcs().size() <= small;
}

}  // namespace

/// Dijkstra's algorithm from each rank, along arcs or against them.
class Router::Search {
 public:
  Search(const Network& network, const std::vector<std::uint32_t>& level, bool sending)
      : network_(network),
        level_(level),
        sending_(sending),
        search_(network.node_count(), cost_ceiling),
        place_(network.node_count()) {
    for (const Arc& arc : network.arcs()) {
      widest_ = std::max(widest_, arc.capacity);
    }
    first_rising_.push_back(0);
    for (NodeIndex node = 0; node < network.node_count(); ++node) {
      for (const ArcIndex arc : arcs(node)) {
        if (const NodeIndex next = far_end(arc); network.forwards(next) && level[next] >= std::max(level[node], 1U)) {
          rising_.push_back({price(arc), next, arc});
        }
      }
      std::sort(rising_.begin() + static_cast<std::ptrdiff_t>(first_rising_.back()), rising_.end());
      first_rising_.push_back(rising_.size());
    }
  }

  /// With `everywhere`, each label holds every node that forwards. A `stride` above 1 leaves ranks out.
  Labels label_all(bool everywhere, Rank stride = 1) {
    constexpr std::size_t local_degree = 64;
    Labels labels;
    std::uint32_t summit = 0;
    for (Rank number = 0; number < network_.rank_count(); number += stride) {
      const NodeIndex rank = network_.ranks()[number];
      const std::uint32_t height = label(rank, everywhere ? absent : 0);
      // A rank that has lost its own way up borrows a neighbour's.
      if (height < summit && !everywhere) {
        label(rank, local_degree);
      } else if (summit == 0 && !everywhere) {
        summit = std::max(height, label(rank, local_degree));
      }
      std::sort(found_.begin(), found_.end(), [](const Entry& a, const Entry& b) { return a.hub < b.hub; });
      for (std::uint32_t place = 0; place < found_.size(); ++place) {
        place_[found_[place].hub] = place;
      }
      for (Entry entry : found_) {
        entry.nearer = (entry.arc == absent ? 0 : place_[near_end(entry.arc)]) & (largest_label - 1);
        labels.entries.push_back(entry);
      }
      labels.first.push_back(labels.entries.size());
    }
    return labels;
  }

 private:
  static constexpr std::uint64_t cost_ceiling = (std::uint64_t{1} << 44U) - 1;
  static constexpr std::size_t largest_label = 1U << 20U;

  struct Rise {
    std::uint64_t price;
    NodeIndex to;
    ArcIndex arc;
    bool operator<(const Rise& other) const { return std::pair(price, to) < std::pair(other.price, other.to); }
  };

  /// Whole numbers, so that equal routes tie exactly.
  [[nodiscard]] std::uint64_t price(ArcIndex arc) const {
    return static_cast<std::uint64_t>(std::min(widest_ / network_.arc(arc).capacity * 64, 1e9));
  }

  [[nodiscard]] std::span<const ArcIndex> arcs(NodeIndex node) const {
    return sending_ ? network_.out(node) : network_.in(node);
  }
  [[nodiscard]] NodeIndex far_end(ArcIndex arc) const {
    return sending_ ? network_.arc(arc).to : network_.arc(arc).from;
  }

  [[nodiscard]] NodeIndex near_end(ArcIndex arc) const {
    return sending_ ? network_.arc(arc).from : network_.arc(arc).to;
  }

  /// Where a job has part of a cluster, every idle leaf lies above the spines. No label has room for more than the
  /// `most` cheapest of them.
  void rise_from(NodeIndex node, std::uint64_t cost, std::size_t most) {
    const std::size_t first = first_rising_[node];
    for (const Rise& rise : std::span(rising_).subspan(first, std::min(first_rising_[node + 1] - first, most))) {
      search_.offer(rise.to, cost + rise.price, rise.arc);
    }
  }

  /// Only rises, except at nodes with at most `free_degree` arcs. Returns the highest level reached.
  std::uint32_t label(NodeIndex start, std::size_t free_degree) {
    allow_interruption();
    constexpr std::size_t entries_in_all = 6'000'000;
    const std::size_t most = arcs(start).size() + std::max<std::size_t>(entries_in_all / network_.rank_count(), 32);
    std::uint32_t height = 0;
    found_.clear();
    search_.start(start, 0);
    for (auto next = search_.settle(); next && found_.size() < std::min(most + 1, largest_label);
         next = search_.settle()) {
      const NodeIndex node = *next;
      const std::uint64_t cost = search_.length(node);
      found_.push_back({node, search_.via(node), cost & cost_ceiling, 0});
      height = std::max(height, level_[node]);
      if (node != start && !network_.forwards(node)) {
        continue;
      }
      if (node != start && arcs(node).size() > free_degree) {
        rise_from(node, cost, most + 1);
        continue;
      }
      for (const ArcIndex arc : arcs(node)) {
        if (node == start || network_.forwards(far_end(arc))) {
          search_.offer(far_end(arc), cost + price(arc), arc);
        }
      }
    }
    return height;
  }

  const Network& network_;
  const std::vector<std::uint32_t>& level_;
  bool sending_;
  double widest_ = 0;
  std::vector<std::size_t> first_rising_;
  std::vector<Rise> rising_;  // Each node's, cheapest first.
  Dijkstra<std::uint64_t> search_;
  std::vector<std::uint32_t> place_;
  std::vector<Entry> found_;
};

Router::Router(const Network& network) : network_(network), level_(network.levels()) {
  sending_ = Search(network, level_, true).label_all(routes_exactly(network));
  receiving_ = Search(network, level_, false).label_all(false);
  seat_ranks();
}

double Router::sample_label_size(const Network& network) {
  constexpr Rank samples = 8;
  const Labels labels =
      Search(network, network.levels(), false).label_all(false, (network.rank_count() / samples) | 1U);
  return static_cast<double>(labels.entries.size()) / static_cast<double>(labels.first.size() - 1);
}

void Router::seat_ranks() {
  std::vector<std::uint32_t> uplinks(network_.node_count());
  for (const Arc& arc : network_.arcs()) {
    uplinks[arc.to] += level_[arc.from] > level_[arc.to] ? 1 : 0;
  }
  std::vector<std::uint32_t> seated(network_.node_count());
  for (Rank rank = 0; rank < network_.rank_count(); ++rank) {
    const auto label = receiving_.of(rank);
    const auto fork = std::max_element(label.begin(), label.end(), [&](const Entry& a, const Entry& b) {
      return uplinks[a.hub] * level_[a.hub] < uplinks[b.hub] * level_[b.hub];
    });
    seat_.push_back(seated[fork->hub]++);
  }
}

const Router::Entry* Router::Labels::find(Rank rank, NodeIndex hub) const {
  const auto label = of(rank);
  const auto found = std::partition_point(label.begin(), label.end(), [&](const Entry& e) { return e.hub < hub; });
  return found != label.end() && found->hub == hub ? &*found : nullptr;
}

NodeIndex Router::hub(Rank from, Rank to) const {
  const auto for_each_common = [&](const auto& visit) {
    const auto label = sending_.of(from);
    // Two labels of like length are merged. Otherwise the longer is searched.
    const bool merges = label.size() < 8 * receiving_.of(to).size();
    auto sending = label.begin();
    for (const Entry& receiving : receiving_.of(to)) {
      const NodeIndex node = receiving.hub;
      const auto before = [&](const Entry& entry) { return entry.hub < node; };
      sending =
          merges ? std::find_if_not(sending, label.end(), before) : std::partition_point(sending, label.end(), before);
      if (sending != label.end() && sending->hub == node &&
          (network_.forwards(node) || sending->cost == 0 || receiving.cost == 0)) {
        visit(node, std::pair(std::uint64_t{sending->cost} + receiving.cost, ~level_[node]));
      }
    }
  };
  NodeIndex chosen = absent;
  std::pair<std::uint64_t, std::uint32_t> best;
  std::uint32_t ties = 0;
  for_each_common([&](NodeIndex node, const auto& merit) {
    if (ties == 0 || merit < best) {
      chosen = node;
      best = merit;
      ties = 0;
    }
    ties += merit == best ? 1 : 0;
  });
  if (ties > 1) {
    std::uint32_t skip = seat_[to] % ties;
    for_each_common([&](NodeIndex node, const auto& merit) { chosen = merit == best && skip-- == 0 ? node : chosen; });
  }
  return chosen;
}

bool Router::route(Rank from, Rank to, Path& path) const {
  const NodeIndex turn = hub(from, to);
  return turn != absent && up(from, turn, path) && down(turn, to, path);
}

bool Router::up(Rank from, NodeIndex hub, Path& path) const {
  const auto start = static_cast<std::ptrdiff_t>(path.size());
  const Entry* entry = sending_.find(from, hub);
  for (; entry != nullptr && entry->arc != absent; entry = &sending_.of(from)[entry->nearer]) {
    path.push_back(entry->arc);
  }
  std::reverse(path.begin() + start, path.end());
  return entry != nullptr;
}

bool Router::down(NodeIndex hub, Rank to, Path& path) const {
  const Entry* entry = receiving_.find(to, hub);
  for (; entry != nullptr && entry->arc != absent; entry = &receiving_.of(to)[entry->nearer]) {
    path.push_back(entry->arc);
  }
  return entry != nullptr;
}

NodeIndex Router::nearest_hub(Rank rank, const std::function<bool(NodeIndex)>& accept) const {
  const Entry* nearest = nullptr;
  for (const Entry& entry : receiving_.of(rank)) {
    if ((nearest == nullptr || entry.cost < nearest->cost) && accept(entry.hub)) {
      nearest = &entry;
    }
  }
  return nearest == nullptr ? absent : nearest->hub;
}

}  // namespace topoplan::inline model::inline paths
