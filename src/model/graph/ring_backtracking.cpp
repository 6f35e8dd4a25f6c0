#include "model/graph/ring_backtracking.hpp"

#include <utility>

#include "base/random.hpp"

namespace topoplan::inline model::inline graph {
namespace {

constexpr Rank most_ranks = 64;
constexpr std::size_t deepest = 2000;  // Calls, which must fit a thread's stack.

class Backtracker {
 public:
  Backtracker(const Network& network, Lanes lanes, const RingRequest& request)
      : network_(network),
        lanes_(std::move(lanes)),
        wanted_(request.wanted),
        passing_(request.passing),
        passed_in_(network_.node_count()) {}

  /// Returns whether the question is settled.
  bool run(std::int64_t work) {
    work_left_ = work;
    too_deep_ = false;
    begin_ring();
    found_.exhausted = !stopped() && !too_deep_;
    return found_.exhausted || found_.rings.size() >= wanted_;
  }

  [[nodiscard]] const FoundRings& found() const { return found_; }

 private:
  [[nodiscard]] bool stopped() const { return work_left_ <= 0 || found_.rings.size() >= wanted_; }

  void begin_ring() {
    if (rings_.size() > found_.rings.size()) {
      found_.rings = rings_;
    }
    rings_.emplace_back();
    stop_at(0, 0);
    rings_.pop_back();
  }

  /// `visited` has a bit for each rank of the ring so far.
  void stop_at(Rank rank, std::uint64_t visited) {
    rings_.back().order.push_back(rank);
    pass(network_.ranks()[rank], visited | std::uint64_t{1} << rank, ++hops_);
    rings_.back().order.pop_back();
  }

  void pass(NodeIndex node, std::uint64_t visited, std::uint64_t hop) {
    if (depth_ == deepest) {
      too_deep_ = true;
      return;
    }
    ++depth_;
    const std::uint64_t before = std::exchange(passed_in_[node], hop);
    const auto arcs = network_.out(node);
    const std::size_t first = random_.below(arcs.size() + 1);
    // Ending the hop comes first, since a detour costs lanes.
    for (const bool ending : {true, false}) {
      const std::size_t count = ending || passing_ != Passing::nothing ? arcs.size() : 0;
      for (std::size_t place = 0; place < count && !stopped(); ++place) {
        --work_left_;
        if (const ArcIndex arc = arcs[(first + place) % arcs.size()]; lanes_[arc] > 0) {
          follow(arc, ending, visited, hop);
        }
      }
    }
    passed_in_[node] = before;
    --depth_;
  }

  void follow(ArcIndex arc, bool ending, std::uint64_t visited, std::uint64_t hop) {
    const NodeIndex node = network_.arc(arc).to;
    const Rank rank = network_.rank_of(node);
    --lanes_[arc];
    rings_.back().arcs.push_back(arc);
    if (!ending) {
      if ((passing_ == Passing::anything || network_.forwards(node)) && passed_in_[node] != hop) {
        pass(node, visited, hop);
      }
    } else if (rank != absent && (visited >> rank & 1U) == 0) {
      stop_at(rank, visited);
    } else if (rank == 0 && rings_.back().order.size() == network_.rank_count()) {
      begin_ring();
    }
    rings_.back().arcs.pop_back();
    ++lanes_[arc];
  }

  const Network& network_;
  Lanes lanes_;
  std::size_t wanted_;
  Passing passing_;
  std::vector<std::uint64_t> passed_in_;  // By node: the number of the hop that is passing it.
  std::vector<LaidRing> rings_;
  FoundRings found_;
  Random random_;
  std::uint64_t hops_ = 0;
  std::size_t depth_ = 0;
  std::int64_t work_left_ = 0;
  bool too_deep_ = false;
};

}  // namespace

FoundRings backtrack_rings(const Network& network, const Lanes& lanes, const RingRequest& request) {
  if (network.rank_count() > most_ranks) {
    return {};
  }
  // Many short runs escape a bad start, and one long run may prove that there is nothing more.
  constexpr std::int64_t short_run = 20'000;
  const int short_runs = request.prove ? 250 : 25;
  Backtracker search(network, lanes, request);
  for (int run = 0; run < short_runs; ++run) {
    if (search.run(short_run)) {
      return search.found();
    }
  }
  if (request.prove) {
    search.run(short_runs * short_run);
  }
  return search.found();
}

}  // namespace topoplan::inline model::inline graph
