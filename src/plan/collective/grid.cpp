#include <algorithm>
#include <bit>

#include "plan/collective/grid_pattern.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {

std::uint32_t Grid::Axis::round_count() const {
  return exchange == Exchange::doubling ? std::bit_width(size - 1) : size - 1;
}

Grid::Round Grid::Axis::round(std::uint32_t number) const {
  switch (exchange) {
    case Exchange::ring:
      return backwards ? Round{number, size - 1, size - number, 1} : Round{number, 1, number, 1};
    case Exchange::doubling:
      return {number, 1U << number, 0, std::min(1U << number, size - (1U << number))};
    default:
      return {0, number + 1, 0, 1, static_cast<double>(number) / size};
  }
}

Grid::Grid(const Wiring& wiring, Collective collective, std::vector<Lane> lanes,
           const std::vector<Dimension>& dimensions, bool join_shards)
    : network_(wiring.network), router_(wiring.router()), collective_(collective), lanes_(std::move(lanes)) {
  for (const Lane& lane : lanes_) {
    auto& positions = positions_.emplace_back(lane.size());
    for (std::uint32_t position = 0; position < lane.size(); ++position) {
      positions[lane[position]] = position;
    }
  }
  std::uint32_t stride = 1;
  std::uint32_t stage = 0;
  for (const Dimension& dimension : dimensions) {
    Axis& axis = axes_.emplace_back(Axis{dimension, stride, stage, 1, wiring.reversed});
    if (axis.exchange == Exchange::in_switch) {
      axis.stages = stage == 0 ? 1 : 2;
    } else if (axis.exchange != Exchange::direct) {
      axis.stages = axis.round_count();
    }
    form_groups(axis, wiring.outward_router());
    stride *= axis.size;
    stage += axis.stages;
  }
  const bool bundled = axes_.size() > 1 || axes_.front().exchange == Exchange::doubling;
  joins_shards_ = has_shards(collective) && collective != Collective::alltoall && join_shards && bundled;
}

void Grid::form_groups(Axis& axis, const Router& outward_router) {
  for (std::uint32_t lane = 0; lane < lanes_.size(); ++lane) {
    for (std::uint32_t block = 0; block < network_.rank_count(); block += axis.stride * axis.size) {
      for (std::uint32_t base = block; base < block + axis.stride; ++base) {
        Group& group = axis.groups.emplace_back(Group{lane, base, axis.stride, axis.size});
        group.hub = axis.exchange == Exchange::in_switch ? own_aggregator(axis, group, outward_router) : absent;
      }
    }
  }
  const double pairs_each = 1.0 * axis.size * axis.round_count();
  const bool many_partners =
      axis.size > 2 && (axis.exchange == Exchange::direct || axis.exchange == Exchange::doubling);
  if (!many_partners || pairs_each * static_cast<double>(axis.groups.size()) <= thresholds::few_routed_pairs) {
    return;
  }
  find_common_hubs(axis);
  const auto scattered =
      std::count_if(axis.groups.begin(), axis.groups.end(), [](const Group& g) { return g.hub == absent; });
  if (axis.exchange == Exchange::direct &&
      pairs_each * static_cast<double>(scattered) > thresholds::most_routed_pairs) {
    throw Unsuited("there are too many pairs of ranks to route one by one");
  }
}

/// In nested order, a hub that is best both for neighbours and for the farthest members is best for all that reach it.
void Grid::find_common_hubs(Axis& axis) const {
  for (Group& group : axis.groups) {
    const NodeIndex hub = router_.hub(rank(group, 0), rank(group, 1));
    const bool for_all =
        hub != absent && !network_.is_rank(hub) && hub == router_.hub(rank(group, group.size - 1), rank(group, 0));
    group.hub = for_all ? hub : absent;
  }
  for_each_member(axis, [&](std::uint32_t number, std::uint32_t member) {
    Group& group = axis.groups[number];
    group.hub = group.hub != absent && router_.serves(group.hub, rank(group, member)) ? group.hub : absent;
  });
}

/// A switch has one view, so two groups may share it only if their ranges differ, as in the first dimension.
/// The sum is spread from the switch in which it was gathered, so both directions let one router choose.
NodeIndex Grid::own_aggregator(const Axis& axis, const Group& group, const Router& outward_router) {
  const auto serves_all = [&](const Router& router, NodeIndex node) {
    bool serves = network_.aggregates(node) && !network_.is_rank(node);
    for (std::uint32_t member = 0; serves && member < group.size; ++member) {
      serves = router.serves(node, rank(group, member));
    }
    return serves;
  };
  const NodeIndex hub =
      outward_router.nearest_hub(rank(group, 0), [&](NodeIndex node) { return serves_all(outward_router, node); });
  if (hub == absent || !serves_all(router_, hub) || (!aggregators_.insert(hub).second && axis.first_stage > 0)) {
    throw Unsuited("not every group of ranks has a switch that can reduce (NVLS or SHARP)");
  }
  return hub;
}

void Grid::find_path(const Group& group, std::uint32_t from, std::uint32_t to, Path& path) const {
  path.clear();
  const NodeIndex hub = group.hub != absent ? group.hub : router_.hub(rank(group, from), rank(group, to));
  if (hub == absent) {
    throw Unsuited(no_route);
  }
  router_.up(rank(group, from), hub, path);
  router_.down(hub, rank(group, to), path);
}

std::shared_ptr<const Pattern> make_grid(const Wiring& wiring, Collective collective, std::vector<Lane> lanes,
                                         const std::vector<Dimension>& dimensions, bool join_shards) {
  return std::make_shared<Grid>(wiring, collective, std::move(lanes), dimensions, join_shards);
}

Lane outermost_first(const std::vector<Rank>& nested, const std::vector<Dimension>& dimensions) {
  Lane lane;
  lane.reserve(nested.size());
  for (std::uint32_t position = 0; position < nested.size(); ++position) {
    std::uint32_t place = 0;
    std::uint32_t digits = position;
    for (const Dimension& dimension : dimensions) {
      place = place * dimension.size + digits % dimension.size;
      digits /= dimension.size;
    }
    lane.push_back(nested[place]);
  }
  return lane;
}

}  // namespace topoplan::planner::collectives
