// Collects the transfers of patterns, mirrors those that gather, and lists them so that the pieces are pipelined.
#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "model/graph/network.hpp"
#include "plan/collective/layout.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::planner::collectives {

class Emitter {
 public:
  using Route = std::uint32_t;

  /// How far each stage runs behind the one before. One would do for the order to be legal; with two, a link that waits
  /// for data usually has other work in hand.
  static constexpr double pieces_per_stage = 2;

  struct Slot {
    std::uint32_t stage;
    double piece;  ///< Counts from 0. A fraction orders the transfers within one piece and stage.
    /// How many stages earlier it could run, and how many later, without holding anything up.
    std::uint32_t head_start = 0;
    std::uint32_t slack = 0;
  };

  /// Unless `focus` is empty, keeps only the steps that start or end at the nodes that it marks.
  explicit Emitter(std::vector<bool> focus) : focus_(std::move(focus)) {}

  /// The transfers that follow are those of a pattern of `stages` stages, which starts `delay` pieces late.
  void begin(const Network& network, bool mirrored, std::uint32_t stages, double delay);

  [[nodiscard]] bool concerns(NodeIndex node) const { return focus_.empty() || focus_[node]; }
  /// `absent` if the route does not concern the focus.
  Route route(std::span<const ArcIndex> path);
  /// Does nothing for an empty range or an absent route.
  void send(Route route, Range range, Slot slot, Operation operation = Operation::copy, bool with_previous = false);

  /// Fills in the routes, by the topology's node indices, and the steps.
  void finish(Schedule& schedule);

 private:
  std::vector<bool> focus_;
  const Network* network_ = nullptr;
  bool mirrored_ = false;
  std::uint32_t stages_ = 0;
  double delay_ = 0;
  std::vector<NodeIndex> nodes_;
  std::vector<std::vector<NodeIndex>> routes_;
  std::unordered_multimap<std::uint64_t, Route> routes_by_hash_;
  struct Queued {
    double turn;
    Step step;
  };
  std::vector<Queued> steps_;
};

}  // namespace topoplan::planner::collectives
