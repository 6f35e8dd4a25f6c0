#include "plan/placement/bisection.hpp"

#include <algorithm>
#include <array>
#include <queue>
#include <utility>

#include "base/interruption.hpp"
#include "model/graph/network.hpp"
#include "plan/placement/matching.hpp"

namespace topoplan::planner::placement {
namespace {

/// Tasks beyond the share, then bytes across.
using Merit = std::pair<std::int64_t, double>;

struct Cut {
  std::vector<std::uint8_t> side;
  Merit merit{absent, infinity};
};

class Refiner {
 public:
  Refiner(const TaskGraph& graph, Share share, std::vector<std::uint8_t> side)
      : graph_(graph), share_(share), side_(std::move(side)), gain_(graph.size()), outside_(graph.size()) {
    for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
      slack_ = std::max<std::int64_t>(slack_, graph.weight(vertex) - 1);
      first_side_ += side_[vertex] == 0 ? graph.weight(vertex) : 0;
      for (const auto& edge : graph.edges(vertex)) {
        const bool crosses = side_[edge.to] != side_[vertex];
        gain_[vertex] += crosses ? edge.bytes : -edge.bytes;
        outside_[vertex] += crosses ? 1 : 0;
        across_ += crosses ? edge.bytes / 2 : 0;
      }
    }
  }

  Cut run() && {
    constexpr int most_passes = 8;
    for (int passes = 0; passes < most_passes && improve(); ++passes) {
    }
    return {std::move(side_), merit()};
  }

 private:
  struct Offer {
    double gain;
    std::uint32_t time;  // The latest first, so that a run of moves stays in one place.
    std::uint32_t vertex;

    bool operator<(const Offer& other) const { return gain != other.gain ? gain < other.gain : time < other.time; }
  };

  [[nodiscard]] Merit merit() const {
    return {std::max({first_side_ - share_.most - slack_, share_.least - first_side_ - slack_, std::int64_t{0}}),
            across_};
  }

  void flip(std::uint32_t vertex) {
    side_[vertex] ^= 1U;
    first_side_ += (side_[vertex] == 0 ? 1 : -1) * std::int64_t{graph_.weight(vertex)};
    across_ -= gain_[vertex];
    gain_[vertex] = -gain_[vertex];
    outside_[vertex] = static_cast<int>(graph_.edges(vertex).size()) - outside_[vertex];
    for (const auto& edge : graph_.edges(vertex)) {
      const int change = side_[edge.to] != side_[vertex] ? 1 : -1;
      gain_[edge.to] += 2 * change * edge.bytes;
      outside_[edge.to] += change;
    }
  }

  void offer(std::uint32_t vertex) {
    if (!moved_[vertex]) {
      offers_[side_[vertex]].push({gain_[vertex], ++clock_, vertex});
    }
  }

  /// Drops stale offers. Nothing if none is left.
  const Offer* best_offer(std::size_t side) {
    auto& offers = offers_[side];
    while (!offers.empty() && (moved_[offers.top().vertex] || offers.top().gain != gain_[offers.top().vertex])) {
      offers.pop();
    }
    return offers.empty() ? nullptr : &offers.top();
  }

  const Offer* next_move() {
    const Offer* first = first_side_ < share_.least ? nullptr : best_offer(0);
    const Offer* second = first_side_ > share_.most ? nullptr : best_offer(1);
    return first == nullptr || (second != nullptr && *first < *second) ? second : first;
  }

  /// Moves each vertex at most once, uphill too, and goes back to the best cut seen.
  bool improve() {
    allow_interruption();
    const std::size_t patience = std::clamp<std::size_t>(graph_.size() / 8, 6, 150);
    Merit best = merit();
    moved_.assign(graph_.size(), false);
    offers_ = {};
    for (std::uint32_t vertex = 0; vertex < graph_.size(); ++vertex) {
      if (outside_[vertex] > 0 || best.first > 0 || graph_.edges(vertex).empty()) {
        offer(vertex);
      }
    }
    std::vector<std::uint32_t> since_best;
    bool improved = false;
    for (const Offer* move = next_move(); move != nullptr && since_best.size() < patience; move = next_move()) {
      const std::uint32_t vertex = move->vertex;
      moved_[vertex] = true;
      flip(vertex);
      since_best.push_back(vertex);
      for (const auto& edge : graph_.edges(vertex)) {
        offer(edge.to);
      }
      if (merit() < best) {
        best = merit();
        since_best.clear();
        improved = true;
      }
    }
    for (const std::uint32_t vertex : since_best) {
      flip(vertex);
    }
    return improved;
  }

  const TaskGraph& graph_;
  Share share_;
  std::vector<std::uint8_t> side_;
  std::vector<double> gain_;
  std::vector<int> outside_;  // Neighbours on the other side.
  std::vector<bool> moved_;
  std::array<std::priority_queue<Offer>, 2> offers_;
  std::int64_t first_side_ = 0;
  std::int64_t slack_ = 0;  // Coarse vertices cannot always meet the share; finer levels make up for it.
  double across_ = 0;
  std::uint32_t clock_ = 0;
};

void keep_better(Cut& best, Cut other) {
  if (other.merit < best.merit) {
    best = std::move(other);
  }
}

/// Refining a side of one vertex makes it grow to its share.
Cut grow(const TaskGraph& graph, Share share, Random& random) {
  constexpr std::uint8_t starts = 6;
  Cut best;
  for (std::uint8_t start = 0; start < starts; ++start) {
    std::vector<std::uint8_t> side(graph.size(), start % 2);
    side[random.below(graph.size())] ^= 1U;
    keep_better(best, Refiner(graph, share, std::move(side)).run());
  }
  return best;
}

Cut cut_by_levels(const TaskGraph& graph, Share share, std::uint32_t most_tasks, Random& random) {
  constexpr std::uint32_t coarse_enough = 8;
  if (graph.size() <= coarse_enough) {
    return grow(graph, share, random);
  }
  const Matching matching = match(graph, most_tasks, random);
  if (graph.size() - matching.groups <= graph.size() / 20) {
    return grow(graph, share, random);
  }
  const Cut coarse = cut_by_levels(graph.contracted(matching.group, matching.groups), share, most_tasks, random);
  std::vector<std::uint8_t> side(graph.size());
  for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
    side[vertex] = coarse.side[matching.group[vertex]];
  }
  return Refiner(graph, share, std::move(side)).run();
}

}  // namespace

std::vector<std::uint8_t> bisect(const TaskGraph& graph, Share share, std::uint32_t tries, Random& random) {
  Cut best;
  for (std::uint32_t attempt = 0; attempt < tries; ++attempt) {
    // Large lumps keep a regular pattern's shape; small ones leave an irregular one more choice.
    keep_better(best, cut_by_levels(graph, share, graph.size() / (attempt % 2 == 0 ? 8 : 32), random));
  }
  return std::move(best.side);
}

}  // namespace topoplan::planner::placement
