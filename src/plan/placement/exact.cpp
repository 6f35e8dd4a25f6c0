#include "plan/placement/exact.hpp"

#include <numeric>

#include "base/interruption.hpp"

namespace topoplan::planner::placement {
namespace {

class Search {
 public:
  Search(Machine& machine, std::span<const Flow> flows, PlaceObjective objective, Seating known)
      : machine_(machine),
        by_cost_(objective == PlaceObjective::cost),
        best_score_(machine.assess(flows, known).score(objective)),
        best_(std::move(known)),
        seating_(best_.size()),
        turns_(best_.size()),
        loads_(best_.size() + 1, std::vector<double>(by_cost_ ? 0 : machine.network().arcs().size())) {
    order_tasks(flows);
    Score least{infinity, infinity};
    for (Rank from = 0; from < machine.size(); ++from) {
      for (Rank to = 0; to < machine.size(); ++to) {
        extra_.push_back({1 / machine.width(from, to), machine.length(from, to)});
        if (from != to) {
          least = {std::min(least.objective, extra_.back().objective),
                   std::min(least.link_time, extra_.back().link_time)};
        }
      }
    }
    // Every byte pays for the best pair from the start, so that a partial score is a bound worth having.
    for (Score& pair : extra_) {
      pair = {pair.objective - least.objective, pair.link_time - least.link_time};
    }
    for (const Flow& flow : flows) {
      floor_.objective += by_cost_ ? flow.bytes * least.objective : 0;
      floor_.link_time += flow.bytes * least.link_time;
    }
  }

  Seating run() && {
    descend(0, 0, floor_);
    return std::move(best_);
  }

 private:
  struct Turn {
    Task task = 0;
    std::vector<Flow> flows;  ///< Between it and the tasks of earlier turns.
  };

  /// The busiest tasks go first, as they decide the most.
  void order_tasks(std::span<const Flow> flows) {
    std::vector<double> bytes(best_.size());
    for (const Flow& flow : flows) {
      bytes[flow.from] += flow.bytes;
      bytes[flow.to] += flow.bytes;
    }
    std::vector<Task> tasks(best_.size());
    std::iota(tasks.begin(), tasks.end(), 0);
    std::stable_sort(tasks.begin(), tasks.end(), [&](Task a, Task b) { return bytes[a] > bytes[b]; });
    std::vector<std::size_t> turn_of(tasks.size());
    for (std::size_t turn = 0; turn < tasks.size(); ++turn) {
      turns_[turn].task = tasks[turn];
      turn_of[tasks[turn]] = turn;
    }
    for (const Flow& flow : flows) {
      turns_[std::max(turn_of[flow.from], turn_of[flow.to])].flows.push_back(flow);
    }
  }

  Score add_flows(std::size_t turn, Score score) {
    std::vector<double>& loads = loads_[turn + 1] = loads_[turn];
    for (const Flow& flow : turns_[turn].flows) {
      const Score& extra = extra_[seating_[flow.from] * machine_.size() + seating_[flow.to]];
      score.link_time += flow.bytes * extra.link_time;
      if (by_cost_) {
        score.objective += flow.bytes * extra.objective;
        continue;
      }
      for (const ArcIndex arc : machine_.route(seating_[flow.from], seating_[flow.to])) {
        loads[arc] += flow.bytes;
        score.objective = std::max(score.objective, loads[arc] / machine_.network().arc(arc).capacity);
      }
    }
    return score;
  }

  void descend(std::size_t turn, std::uint32_t taken, Score score) {
    allow_interruption();
    if (turn == turns_.size()) {
      best_ = seating_;
      best_score_ = score;
      return;
    }
    for (Rank device = 0; device < machine_.size() && score.beats(best_score_); ++device) {
      if ((taken >> device & 1U) == 0) {
        seating_[turns_[turn].task] = device;
        if (const Score next = add_flows(turn, score); next.beats(best_score_)) {
          descend(turn + 1, taken | 1U << device, next);
        }
      }
    }
  }

  Machine& machine_;
  bool by_cost_;
  Score best_score_;
  Seating best_;
  Seating seating_;
  std::vector<Turn> turns_;
  std::vector<std::vector<double>> loads_;  // Before each turn.
  std::vector<Score> extra_;                // For a byte between each pair of devices, over the best pair.
  Score floor_;
};

}  // namespace

Seating best_seating(Machine& machine, std::span<const Flow> flows, PlaceObjective objective, Seating known) {
  return Search(machine, flows, objective, std::move(known)).run();
}

}  // namespace topoplan::planner::placement
