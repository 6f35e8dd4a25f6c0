#include "plan/schedule/byte_model.hpp"

#include <algorithm>
#include <bitset>

namespace topoplan::test {
namespace {

using Inputs = std::bitset<256>;
using Bytewise = std::vector<std::vector<Inputs>>;  // By node, then by byte.

bool is_linked(const Topology& topology, NodeIndex from, NodeIndex to) {
  return std::any_of(topology.links().begin(), topology.links().end(), [&](const Link& link) {
    return link.status == LinkStatus::active &&
           ((link.from == from && link.to == to) || (!link.directed && link.from == to && link.to == from));
  });
}

bool is_usable(const Topology& topology, const Schedule& schedule, const std::vector<NodeIndex>& route) {
  bool usable = route.front() != route.back();
  for (std::size_t place = 0; place < route.size(); ++place) {
    const Node& node = topology.nodes()[route[place]];
    const bool holds = node.aggregates || std::count(schedule.ranks.begin(), schedule.ranks.end(), route[place]) > 0;
    const bool relays = node.forwards || !is_accelerator(node.kind);
    usable = usable && (place == 0 || place + 1 == route.size() ? holds : relays) &&
             (place == 0 || is_linked(topology, route[place - 1], route[place]));
  }
  return usable;
}

/// What a rank holds of one byte at the start, and what it must hold at the end; nothing if that does not matter.
std::pair<Inputs, Inputs> first_and_last(const Schedule& schedule, std::size_t rank, std::uint64_t byte) {
  const std::size_t count = schedule.ranks.size();
  const std::size_t shard = byte * count / schedule.size.count();
  const Inputs own = Inputs().set(rank);
  const Inputs all = Inputs().set() >> (own.size() - count);
  const auto only_at = [&](std::size_t holder, Inputs inputs) { return rank == holder ? inputs : Inputs(); };
  switch (schedule.collective) {
    case Collective::allreduce:
      return {own, all};
    case Collective::allgather:
      return {only_at(shard, own), Inputs().set(shard)};
    case Collective::reducescatter:
      return {own, only_at(shard, all)};
    case Collective::broadcast:
      return {only_at(schedule.root, own), Inputs().set(schedule.root)};
    case Collective::reduce:
      return {own, only_at(schedule.root, all)};
    default:
      return {only_at(shard / count, own), only_at(shard % count, Inputs().set(shard / count))};
  }
}

bool apply_step(const Step& step, const std::vector<Inputs>& source, std::vector<Inputs>& target, bool aggregates) {
  for (std::uint64_t byte = step.offset; byte < step.offset + step.bytes; ++byte) {
    if (byte >= source.size() || source[byte].none()) {
      return false;
    }
    if (step.operation == Operation::copy) {
      target[byte].reset();
    } else if ((target[byte] & source[byte]).any() || (target[byte].none() && !aggregates)) {
      return false;
    }
    target[byte] |= source[byte];
  }
  return step.bytes > 0;
}

}  // namespace

Verdict judge_byte_by_byte(const Topology& topology, const Schedule& schedule) {
  const std::vector<NodeIndex>& ranks = schedule.ranks;
  const std::uint64_t extent = schedule.size.count() * (schedule.collective == Collective::alltoall ? ranks.size() : 1);
  Bytewise held(topology.nodes().size(), std::vector<Inputs>(extent));
  Bytewise wanted = held;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (std::uint64_t byte = 0; byte < extent; ++byte) {
      std::tie(held[ranks[rank]][byte], wanted[ranks[rank]][byte]) = first_and_last(schedule, rank, byte);
    }
  }
  Bytewise before_group = held;
  for (std::size_t number = 0; number < schedule.steps.size(); ++number) {
    const Step& step = schedule.steps[number];
    const std::vector<NodeIndex>& route = schedule.routes[step.route];
    if (!step.with_previous) {
      before_group = held;
    }
    if (!is_usable(topology, schedule, route) ||
        !apply_step(step, before_group[route.front()], held[route.back()], topology.nodes()[route.back()].aggregates)) {
      return {.step = number};
    }
  }
  const auto satisfies = [](const Inputs& has, const Inputs& needs) { return needs.none() || has == needs; };
  return {.valid = std::all_of(ranks.begin(), ranks.end(), [&](NodeIndex rank) {
            return std::equal(held[rank].begin(), held[rank].end(), wanted[rank].begin(), satisfies);
          })};
}

}  // namespace topoplan::test
