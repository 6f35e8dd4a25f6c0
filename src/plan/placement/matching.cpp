#include "plan/placement/matching.hpp"

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

#include "base/interruption.hpp"
#include "model/graph/network.hpp"

namespace topoplan::planner::placement {
namespace {

/// Edges within this factor of each other count as equally heavy.
constexpr double alike = 0.9;
/// Rather than pair along an edge this much lighter than its heaviest, a vertex waits for the next round.
constexpr double too_light = 0.3;
/// Looking for parallel edges takes the square of the degree.
constexpr std::size_t most_neighbours = 32;

class Matcher {
 public:
  Matcher(const TaskGraph& graph, std::uint32_t most_tasks, Random& random)
      : graph_(graph),
        most_tasks_(most_tasks),
        salt_(random.below(absent)),
        vertices_(graph.size()),
        result_{std::vector<std::uint32_t>(graph.size(), absent)} {
    for (std::uint32_t vertex = 0; vertex < graph.size(); ++vertex) {
      for (const auto& edge : graph.edges(vertex)) {
        vertices_[vertex].all += edge.bytes;
        vertices_[vertex].heaviest = std::max(vertices_[vertex].heaviest, edge.bytes);
      }
      enqueue(vertex);
    }
  }

  Matching run() && {
    for (std::uint32_t left = graph_.size(); left > 0;) {
      const std::uint32_t start = std::get<2>(rim_.top());
      rim_.pop();
      if (!is_free(start)) {
        continue;
      }
      join(start, partner_of(start));
      for (std::size_t next = 0; next < wave_.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
        const auto [one, other] = wave_[next];
        left -= one == other ? 1 : 2;
        join_parallel(one, other);
      }
      for (const auto& [one, other] : wave_) {
        leave(one);
        if (other != one) {
          leave(other);
        }
      }
      wave_.clear();
    }
    return std::move(result_);
  }

 private:
  struct Vertex {
    double all = 0;    ///< Bytes on its edges.
    double taken = 0;  ///< Bytes on its edges to vertices that are no longer free.
    double heaviest = 0;
    std::uint32_t beside = absent;  ///< The neighbour whose pair is being passed on.
  };
  using Waiting = std::tuple<double, std::uint32_t, std::uint32_t>;

  [[nodiscard]] bool is_free(std::uint32_t vertex) const { return result_.group[vertex] == absent; }
  [[nodiscard]] bool may_join(std::uint32_t vertex, std::uint32_t other) const {
    return is_free(other) && graph_.weight(vertex) + graph_.weight(other) <= most_tasks_;
  }
  [[nodiscard]] std::uint32_t lot(std::uint32_t vertex) const {
    return static_cast<std::uint32_t>(scramble(salt_ + vertex));
  }

  void enqueue(std::uint32_t vertex) {
    rim_.emplace(vertices_[vertex].all - vertices_[vertex].taken, lot(vertex), vertex);
  }

  void join(std::uint32_t one, std::uint32_t other) {
    result_.group[one] = result_.group[other] = result_.groups++;
    wave_.emplace_back(one, other);
  }

  void leave(std::uint32_t vertex) {
    for (const auto& edge : graph_.edges(vertex)) {
      if (is_free(edge.to)) {
        vertices_[edge.to].taken += edge.bytes;
        if (graph_.edges(edge.to).size() <= most_neighbours) {
          enqueue(edge.to);
        }
      }
    }
  }

  /// Of its heaviest free neighbours, the one that leads straight away from the pairs so far; or else itself.
  [[nodiscard]] std::uint32_t partner_of(std::uint32_t vertex) const {
    double least = too_light * vertices_[vertex].heaviest;
    for (const auto& edge : graph_.edges(vertex)) {
      least = may_join(vertex, edge.to) ? std::max(least, alike * edge.bytes) : least;
    }
    const auto rank = [&](std::uint32_t other) { return std::pair(vertices_[other].taken, lot(other)); };
    std::uint32_t best = vertex;
    for (const auto& edge : graph_.edges(vertex)) {
      if (edge.bytes >= least && may_join(vertex, edge.to) && (best == vertex || rank(edge.to) < rank(best))) {
        best = edge.to;
      }
    }
    return best;
  }

  /// Pairs the ends of each heavy edge that closes a square with this pair.
  void join_parallel(std::uint32_t one, std::uint32_t other) {
    if (one == other || graph_.edges(one).size() > most_neighbours) {
      return;
    }
    for (const auto& edge : graph_.edges(other)) {
      vertices_[edge.to].beside = other;
    }
    for (const auto& side : graph_.edges(one)) {
      if (!is_free(side.to) || graph_.edges(side.to).size() > most_neighbours) {
        continue;
      }
      for (const auto& edge : graph_.edges(side.to)) {
        const Vertex& far = vertices_[edge.to];
        if (far.beside == other && may_join(side.to, edge.to) &&
            edge.bytes >= alike * std::max(vertices_[side.to].heaviest, far.heaviest)) {
          join(side.to, edge.to);
          break;
        }
      }
    }
  }

  const TaskGraph& graph_;
  std::uint32_t most_tasks_;
  std::uint64_t salt_;
  std::vector<Vertex> vertices_;
  Matching result_;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> rim_;  // Least tied to free vertices first.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> wave_;
};

}  // namespace

Matching match(const TaskGraph& graph, std::uint32_t most_tasks, Random& random) {
  allow_interruption();
  return Matcher(graph, most_tasks, random).run();
}

}  // namespace topoplan::planner::placement
