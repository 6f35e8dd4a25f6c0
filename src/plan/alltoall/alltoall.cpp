#include "topoplan/alltoall.hpp"

#include <fmt/format.h>

#include <stdexcept>

#include "plan/alltoall/routing.hpp"
#include "plan/alltoall/steps.hpp"
#include "plan/collective/bottleneck.hpp"
#include "plan/schedule/contract.hpp"
#include "plan/transfers/border_bound.hpp"

namespace topoplan {
namespace planner::uneven {
namespace {

/// A plan that takes longer than this times the limit is cut again, into finer pieces, unless it is already long.
constexpr double wanted_ratio = 1.045;
constexpr double finer = 0.5;
constexpr std::size_t most_refined_steps = 300'000;
/// No schedule comes much nearer to its busiest link's time.
constexpr double least_pipeline_loss = 1.025;

/// With its blocks, and no steps yet.
Schedule blank_schedule(const Topology& topology, std::span<const Traffic> traffic, const AlltoallRequest& request) {
  Schedule schedule{.collective = Collective::alltoall,
                    .ranks = request.ranks.empty() ? topology.default_ranks() : request.ranks};
  if (schedule.ranks.empty()) {
    throw Error("the topology has no accelerator or CPU to be a rank");
  }
  std::vector<Traffic> rows(traffic.begin(), traffic.end());
  const auto ends = [](const Traffic& row) { return std::pair(row.from, row.to); };
  if (!std::ranges::is_sorted(rows, {}, ends)) {
    std::ranges::sort(rows, {}, ends);
  }
  schedule.blocks.reserve(rows.size());
  for (const Traffic& row : rows) {
    if (!schedule.blocks.empty() && ends(schedule.blocks.back()) == ends(row)) {
      // Too much is refused below, and must not wrap round before that.
      constexpr Bytes ceiling = Schedule::max_size * 2;
      schedule.blocks.back().bytes = std::min(schedule.blocks.back().bytes, ceiling) + std::min(row.bytes, ceiling);
    } else {
      schedule.blocks.push_back(row);
    }
  }
  schedule.size = scheduling::uneven_size(schedule.blocks, schedule.ranks.size());
  std::erase_if(schedule.blocks, [](const Traffic& block) { return block.bytes == Bytes(); });
  return schedule;
}

/// The traffic on its shortest routes and, if that is better, balanced.
class Routed {
 public:
  Routed(const Topology& topology, const Schedule& blank, bool relays)
      : topology_(topology), network_(Network::canonical(topology, blank.ranks, false)), size_(blank.size) {
    if (!relays) {
      network_ = network_.without_relays();
    }
    std::vector<TransferRequest> pairs;
    pairs.reserve(blank.blocks.size());
    for (const auto& [from, to, bytes] : blank.blocks) {
      if (from != to) {
        pairs.push_back({network_.node_for(blank.ranks[from]), network_.node_for(blank.ranks[to]), bytes});
      }
    }
    if (!pairs.empty()) {
      bound_ = transfers::border_bound(network_, pairs);
    }
    choices_.push_back(shortest_routes(topology, network_, pairs, bound_.seconds_per_byte));
    if (std::optional<Flows> balanced = balance(choices_.front(), bound_)) {
      choices_.insert(choices_.begin(), std::move(*balanced));
    }
  }
  Routed(const Routed&) = delete;
  Routed& operator=(const Routed&) = delete;

  /// The least congested comes first.
  [[nodiscard]] const std::vector<Flows>& choices() const { return choices_; }

  [[nodiscard]] AlltoallLoad load_of(const Flows& flows) const {
    AlltoallLoad load;
    load.size = size_;
    load.load_seconds = flows.congestion();
    load.unbalanced_seconds = choices_.back().congestion();
    for (const Flow& flow : flows.all()) {
      load.moved = load.moved + Bytes(flow.bytes);
      load.relayed = load.relayed + Bytes(flows.legs(flow) > 1 ? flow.bytes : 0);
    }
    for (ArcIndex index = 0; index < network_.arcs().size(); ++index) {
      if (const Arc& arc = network_.arc(index); flows.loads()[index] > 0) {
        load.loads.push_back({network_.original(arc.from), network_.original(arc.to), flows.loads()[index]});
      }
    }
    // Only rounding can put the bound above a routing.
    const double bound = bound_.seconds_per_byte;
    load.limit_seconds = bound < load.load_seconds * (1 + 1e-9) ? std::min(bound, load.load_seconds) : bound;
    if (bound > 0) {
      load.limit_bandwidth = size_ / Duration(load.limit_seconds);
    }
    load.bottleneck_reason = collectives::explain_bottleneck(topology_, network_, bound_, collectives::Amount::bytes);
    for (const ArcIndex index : bound_.arcs) {
      const Arc& arc = network_.arc(index);
      load.bottleneck.push_back({network_.original(arc.from), network_.original(arc.to), Bandwidth(arc.capacity)});
    }
    return load;
  }

 private:
  const Topology& topology_;
  Network network_;
  Bytes size_;
  congestion::Bound bound_;
  std::vector<Flows> choices_;
};

}  // namespace
}  // namespace planner::uneven

AlltoallLoad route_alltoall(const Topology& topology, std::span<const Traffic> traffic,
                            const AlltoallRequest& request) {
  const planner::uneven::Routed routed(topology, planner::uneven::blank_schedule(topology, traffic, request),
                                       request.relays);
  return routed.load_of(routed.choices().front());
}

AlltoallPlan plan_alltoall(const Topology& topology, std::span<const Traffic> traffic, const AlltoallRequest& request) {
  const Schedule blank = planner::uneven::blank_schedule(topology, traffic, request);
  const planner::uneven::Routed routed(topology, blank, request.relays);
  AlltoallPlan best;
  best.seconds = infinity;
  const auto consider = [&](const planner::uneven::Flows& flows, double coarseness) {
    Schedule schedule = blank;
    planner::uneven::write_steps(flows, request.message_cost, coarseness, schedule);
    if (coarseness < 1 && schedule.steps.size() == best.schedule.steps.size()) {
      return;
    }
    const Verdict verdict = verify(topology, schedule, request.message_cost);
    if (!verdict.valid) {
      throw std::logic_error("the plan of an uneven alltoall is wrong: " + verdict.fault);
    }
    if (verdict.time.seconds() <= best.seconds) {
      best = {routed.load_of(flows), std::move(schedule), verdict.time.seconds()};
    }
  };
  consider(routed.choices().front(), 1);
  if (best.seconds > planner::uneven::wanted_ratio * best.limit_seconds &&
      best.schedule.steps.size() < planner::uneven::most_refined_steps) {
    consider(routed.choices().front(), planner::uneven::finer);
  }
  // Where blocks are small, detours and further messages can cost more than they save.
  if (routed.choices().size() > 1 && best.unbalanced_seconds * planner::uneven::least_pipeline_loss < best.seconds) {
    consider(routed.choices().back(), 1);
  }
  return best;
}

}  // namespace topoplan
