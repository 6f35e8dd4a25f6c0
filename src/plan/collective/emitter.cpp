#include "plan/collective/emitter.hpp"

#include <algorithm>

#include "base/interruption.hpp"
#include "base/random.hpp"

namespace topoplan::planner::collectives {

void Emitter::begin(const Network& network, bool mirrored, std::uint32_t stages, double delay) {
  network_ = &network;
  mirrored_ = mirrored;
  stages_ = stages;
  delay_ = delay;
}

Emitter::Route Emitter::route(std::span<const ArcIndex> path) {
  const NodeIndex first = network_->arc(path.front()).from;
  if (!concerns(first) && !concerns(network_->arc(path.back()).to)) {
    return absent;
  }
  nodes_.assign(1, network_->original(first));
  for (const ArcIndex arc : path) {
    nodes_.push_back(network_->original(network_->arc(arc).to));
  }
  if (mirrored_) {
    std::reverse(nodes_.begin(), nodes_.end());
  }
  std::uint64_t hash = 0;
  for (const NodeIndex node : nodes_) {
    hash = scramble(hash + node + 1);
  }
  for (auto [known, end] = routes_by_hash_.equal_range(hash); known != end; ++known) {
    if (routes_[known->second] == nodes_) {
      return known->second;
    }
  }
  routes_.push_back(nodes_);
  return routes_by_hash_.emplace(hash, routes_.size() - 1)->second;
}

void Emitter::send(Route route, Range range, Slot slot, Operation operation, bool with_previous) {
  allow_interruption();
  if (route == absent || range.begin == range.end) {
    return;
  }
  const std::uint32_t stage = mirrored_ ? stages_ - 1 - slot.stage + slot.head_start : slot.stage + slot.slack;
  const double turn = slot.piece + delay_ + pieces_per_stage * stage;
  steps_.push_back(
      {turn, {range.begin, range.end - range.begin, route, mirrored_ ? Operation::reduce : operation, with_previous}});
}

void Emitter::finish(Schedule& schedule) {
  std::stable_sort(steps_.begin(), steps_.end(), [](const Queued& a, const Queued& b) { return a.turn < b.turn; });
  schedule.steps.reserve(steps_.size());
  for (const Queued& queued : steps_) {
    schedule.steps.push_back(queued.step);
  }
  schedule.routes = std::move(routes_);
}

}  // namespace topoplan::planner::collectives
