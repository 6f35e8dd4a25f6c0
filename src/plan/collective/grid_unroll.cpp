#include <algorithm>

#include "plan/collective/grid_pattern.hpp"

namespace topoplan::planner::collectives {

void Grid::unroll(const Layout& layout, std::uint32_t pieces, Emitter& emitter) const {
  const Output output{layout, pieces, emitter};
  for (const Axis& axis : axes_) {
    for (const Group& group : axis.groups) {
      std::vector<std::uint32_t> focus;
      for (std::uint32_t member = 0; member < group.size; ++member) {
        if (emitter.concerns(network_.ranks()[rank(group, member)])) {
          focus.push_back(member);
        }
      }
      if (axis.exchange == Exchange::in_switch) {
        unroll_in_switch(axis, group, output);
      } else if (!focus.empty()) {
        unroll_rounds(axis, group, focus, output);
      }
    }
  }
}

void Grid::unroll_rounds(const Axis& axis, const Group& group, const std::vector<std::uint32_t>& focus,
                         const Output& output) const {
  Path path;
  std::vector<std::uint32_t> senders;
  for (std::uint32_t number = 0; number < axis.round_count(); ++number) {
    const Round round = axis.round(number);
    const Emitter::Slot slot{axis.first_stage + round.stage, round.turn};
    const auto send_from = [&](std::uint32_t member) {
      find_path(group, member, member + round.shift, path);
      const Emitter::Route route = output.emitter.route(path);
      if (collective_ == Collective::alltoall) {
        send_blocks(group, member, member + round.shift, route, slot, output);
      } else {
        send_bundles(group, member + 2 * axis.size + 1 - round.back - round.bundles, round.bundles,
                     {route, slot, group.position(member)}, output);
      }
    };
    senders = focus;
    if (focus.size() < axis.size) {
      for (const std::uint32_t member : focus) {
        senders.push_back((member + axis.size - round.shift) % axis.size);
      }
      std::sort(senders.begin(), senders.end());
      senders.erase(std::unique(senders.begin(), senders.end()), senders.end());
    }
    std::for_each(senders.begin(), senders.end(), send_from);
  }
}

void Grid::unroll_in_switch(const Axis& axis, const Group& group, const Output& output) const {
  Path path;
  for (std::uint32_t member = 0; member < axis.size; ++member) {
    path.clear();
    router_.down(group.hub, rank(group, member), path);
    const Emitter::Route down = output.emitter.route(path);
    if (axis.stages == 1) {
      send_bundles(group, 0, axis.size, {down, {axis.first_stage, 0}}, output);
      continue;
    }
    send_bundles(group, member + 1, axis.size - 1, {down, {axis.first_stage + 1, 0}}, output);
    path.clear();
    router_.up(rank(group, member), group.hub, path);
    send_bundles(group, member, 1, {output.emitter.route(path), {axis.first_stage, 0}}, output);
  }
}

/// The bundles of `count` members from `first` on, which may wrap round.
void Grid::send_bundles(const Group& group, std::uint32_t first, std::uint32_t count, const Message& message,
                        const Output& output) const {
  const std::uint32_t block = group.base - group.base % group.stride;
  first %= group.size;
  const std::uint32_t before_wrap = std::min(count, group.size - first);
  send_positions(group.lane, block + first * group.stride, before_wrap * group.stride, message, output);
  send_positions(group.lane, block, (count - before_wrap) * group.stride, message, output);
}

void Grid::send_positions(std::uint32_t lane, std::uint32_t first, std::uint32_t count, const Message& message,
                          const Output& output) const {
  auto [route, slot, sender] = message;
  const auto& [layout, pieces, emitter] = output;
  if (count == 0 || route == absent) {
    return;
  }
  if (joins_shards_) {
    emitter.send(route, {layout.shard(lanes_[lane][first]).begin, layout.shard(lanes_[lane][first + count - 1]).end},
                 slot);
    return;
  }
  for (std::uint32_t piece = 0; piece < pieces; ++piece, ++slot.piece) {
    const auto part = [&](Range range) {
      return output.layout.slice(range, piece * lanes_.size() + lane, 1, output.pieces * lanes_.size());
    };
    if (!has_shards(collective_)) {
      emitter.send(route, layout.slice(part(layout.whole()), first, count, network_.rank_count()), slot);
      continue;
    }
    for (std::uint32_t position = first; position < first + count; ++position) {
      // A rank's own shard waits for nothing. Mirrored, nothing waits for it, so it fills the links at the end.
      slot.head_start = position == sender && slot.stage > 0 ? slot.stage + 1 : 0;
      emitter.send(route, part(layout.shard(lanes_[lane][position])), slot);
    }
  }
}

/// The blocks that member `from` holds for all who agree with member `to` in this digit and the earlier ones.
void Grid::send_blocks(const Group& group, std::uint32_t from, std::uint32_t to, Emitter::Route route,
                       Emitter::Slot slot, const Output& output) const {
  const Lane& lane = lanes_[group.lane];
  const std::uint32_t span = group.stride * group.size;
  const std::uint32_t sources = group.position(from) - group.base % group.stride;
  for (std::uint32_t piece = 0; piece < output.pieces; ++piece, ++slot.piece) {
    for (std::uint32_t source = sources; source < sources + group.stride; ++source) {
      for (std::uint32_t target = group.position(to) % span; target < lane.size(); target += span) {
        const Range block = output.layout.shard(lane[source] * lane.size() + lane[target]);
        output.emitter.send(route, output.layout.slice(block, piece, 1, output.pieces), slot);
      }
    }
  }
}

}  // namespace topoplan::planner::collectives
