#include "plan/schedule/random_schedules.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace topoplan::test {
namespace {

bool one_in(std::mt19937& random, unsigned odds) { return random() % odds == 0; }

/// Few distinct figures, so that many events fall at the same time.
LinkProperties random_link(std::mt19937& random) {
  return {.bandwidth = Bandwidth(1U << (random() % 3)), .latency = Duration(static_cast<double>(random() % 3))};
}

void drop_unused_routes(Schedule& schedule) {
  const auto routes = std::exchange(schedule.routes, {});
  for (const Step& step : std::exchange(schedule.steps, {})) {
    add_step(schedule, step.operation, step.offset, step.bytes, routes[step.route], step.with_previous);
  }
}

class ScheduleMaker {
 public:
  ScheduleMaker(std::mt19937& random, std::size_t ranks, std::uint64_t size)
      : random_(random), hub_(static_cast<NodeIndex>(ranks + 1)) {
    make_fabric();
    Schedule& schedule = trial_.schedule;
    schedule.collective = static_cast<Collective>(random() % 6);
    schedule.size = Bytes(size);
    schedule.root = random() % ranks;
    schedule.ranks = trial_.topology.default_ranks();
    std::shuffle(schedule.ranks.begin(), schedule.ranks.end(), random);
    schedule.ranks.pop_back();
  }

  Trial make() && {
    const Schedule& schedule = trial_.schedule;
    const std::vector<NodeIndex>& ranks = schedule.ranks;
    const std::uint64_t size = schedule.size.count();
    const std::uint64_t extent = schedule.collective == Collective::alltoall ? size * ranks.size() : size;
    const auto shard_of = [&](std::uint64_t byte) { return byte * ranks.size() / size; };
    const bool sharded = schedule.collective == Collective::allgather || schedule.collective == Collective::alltoall ||
                         schedule.collective == Collective::reducescatter;
    for (std::uint64_t begin = 0, end = 1; begin < extent; begin = end++) {
      while (end < extent && (!sharded || shard_of(end) == shard_of(begin)) && !one_in(random_, 6)) {
        ++end;
      }
      chains_.emplace_back();
      range_ = {.offset = begin, .bytes = end - begin};
      serve_range(shard_of(begin));
    }
    interleave();
    return std::move(trial_);
  }

 private:
  struct Move {
    Step step;
    std::vector<NodeIndex> route;
  };

  /// One GPU is no rank.
  void make_fabric() {
    Topology& topology = trial_.topology;
    for (NodeIndex gpu = 0; gpu < hub_; ++gpu) {
      topology.add_node({.id = fmt::format("g{}", gpu), .kind = NodeKind::cuda, .forwards = one_in(random_, 2)});
    }
    topology.add_node({.id = "sw", .kind = NodeKind::switch_, .aggregates = one_in(random_, 2)});
    for (NodeIndex gpu = 0; gpu < hub_; ++gpu) {
      topology.add_link(gpu, hub_, random_link(random_));
      for (int extra = 0; extra < 2; ++extra) {
        const auto other = static_cast<NodeIndex>((gpu + 1 + random_() % hub_) % (hub_ + 1));
        LinkProperties link = random_link(random_);
        link.directed = one_in(random_, 3);
        link.status = one_in(random_, 5) ? LinkStatus::inactive : LinkStatus::active;
        topology.add_link(gpu, other, link);
        if (link.status == LinkStatus::active) {
          shortcuts_.emplace(gpu, other);
        }
      }
    }
  }

  void serve_range(std::size_t shard) {
    const std::vector<NodeIndex>& ranks = trial_.schedule.ranks;
    const NodeIndex root = ranks[trial_.schedule.root];
    switch (trial_.schedule.collective) {
      case Collective::allreduce:
        return sum_everywhere(root);
      case Collective::allgather:
        return spread({ranks[shard]});
      case Collective::reducescatter:
        return gather(ranks[shard]);
      case Collective::broadcast:
        return spread({root});
      case Collective::reduce:
        return gather(root);
      case Collective::alltoall:
        return relay(ranks[shard / ranks.size()], ranks[shard % ranks.size()]);
    }
  }

  void sum_everywhere(NodeIndex root) {
    gather(root);
    std::vector<Move>& chain = chains_.back();
    if (chain.empty() || chain.back().step.operation == Operation::copy || one_in(random_, 2)) {
      return spread({root});
    }
    const NodeIndex partner = chain.back().route.front();
    send(Operation::reduce, root, partner);
    chain.back().step.with_previous = true;
    spread({root, partner});
  }

  /// The ranks, and sometimes an aggregating switch, in any order after `first`.
  std::vector<NodeIndex> holders_after(std::vector<NodeIndex> first) {
    std::vector<NodeIndex> rest = trial_.schedule.ranks;
    if (trial_.topology.nodes()[hub_].aggregates && one_in(random_, 2)) {
      rest.push_back(hub_);
    }
    std::shuffle(rest.begin(), rest.end(), random_);
    for (const NodeIndex node : rest) {
      if (std::find(first.begin(), first.end(), node) == first.end()) {
        first.push_back(node);
      }
    }
    return first;
  }

  void gather(NodeIndex target) {
    const std::vector<NodeIndex> order = holders_after({target});
    bool hub_holds = false;
    for (std::size_t place = order.size(); --place > 0;) {
      if (order[place] != hub_ || hub_holds) {
        const NodeIndex parent = order[random_() % place];
        hub_holds = hub_holds || parent == hub_;
        send(Operation::reduce, order[place], parent);
      }
    }
  }

  void spread(const std::vector<NodeIndex>& sources) {
    const std::vector<NodeIndex> order = holders_after(sources);
    for (std::size_t place = sources.size(); place < order.size(); ++place) {
      send(Operation::copy, order[random_() % place], order[place]);
    }
  }

  void relay(NodeIndex from, NodeIndex to) {
    const NodeIndex middle = holders_after({}).front();
    send(Operation::copy, from, middle);
    send(Operation::copy, middle, to);
  }

  void send(Operation operation, NodeIndex from, NodeIndex to) {
    if (from == to) {
      return;
    }
    std::vector<NodeIndex> route{from, hub_, to};
    const auto other = static_cast<NodeIndex>(random_() % hub_);
    if (from == hub_ || to == hub_ || shortcuts_.contains({from, to})) {
      route = {from, to};
    } else if (trial_.topology.nodes()[other].forwards && shortcuts_.contains({from, other})) {
      route = {from, other, hub_, to};
    }
    range_.operation = operation;
    chains_.back().push_back({range_, route});
  }

  /// Keeps each chain's order and its groups.
  void interleave() {
    for (auto& chain : chains_) {
      std::reverse(chain.begin(), chain.end());
    }
    std::erase_if(chains_, [](const auto& chain) { return chain.empty(); });
    while (!chains_.empty()) {
      const auto chain = chains_.begin() + static_cast<std::ptrdiff_t>(random_() % chains_.size());
      do {
        const auto& [step, route] = chain->back();
        add_step(trial_.schedule, step.operation, step.offset, step.bytes, route, step.with_previous);
        chain->pop_back();
      } while (!chain->empty() && chain->back().step.with_previous);
      if (chain->empty()) {
        chains_.erase(chain);
      }
    }
  }

  std::mt19937& random_;
  NodeIndex hub_;
  Trial trial_;
  std::set<std::pair<NodeIndex, NodeIndex>> shortcuts_;
  std::vector<std::vector<Move>> chains_;  ///< The moves of each range, in order.
  Step range_;
};

}  // namespace

Trial random_trial(std::mt19937& random, std::size_t ranks, std::uint64_t size) {
  return ScheduleMaker(random, ranks, size).make();
}

void mutate(std::mt19937& random, Trial& trial) {
  std::vector<Step>& steps = trial.schedule.steps;
  if (steps.empty()) {
    return;
  }
  const auto any_step = [&] { return steps.begin() + static_cast<std::ptrdiff_t>(random() % steps.size()); };
  const auto step = any_step();
  std::vector<NodeIndex>& route = trial.schedule.routes[step->route];
  switch (random() % 9) {
    case 0:
      steps.erase(step);
      drop_unused_routes(trial.schedule);
      break;
    case 1:
      steps.insert(any_step(), Step(*step));
      break;
    case 2:
      std::iter_swap(step, any_step());
      break;
    case 3:
      step->operation = step->operation == Operation::copy ? Operation::reduce : Operation::copy;
      break;
    case 4:
      step->with_previous = !step->with_previous;
      break;
    case 5:
      step->offset = random() % (step->offset + 3);
      break;
    case 6:
      step->bytes = random() % (step->bytes + 8);
      break;
    case 7:
      std::reverse(route.begin(), route.end());
      break;
    default:
      const auto node = static_cast<NodeIndex>(random() % trial.topology.nodes().size());
      route[random() % route.size()] = node;
  }
}

Trial star_trial(std::size_t ranks, Collective collective, std::uint64_t size, bool aggregates) {
  Trial trial{.topology = {}, .schedule = {.collective = collective, .size = Bytes(size)}};
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    trial.schedule.ranks.push_back(trial.topology.add_node({.id = fmt::format("g{}", rank), .kind = NodeKind::cuda}));
  }
  const NodeIndex hub = trial.topology.add_node({.id = "sw", .kind = NodeKind::switch_, .aggregates = aggregates});
  for (const NodeIndex gpu : trial.schedule.ranks) {
    trial.topology.add_link(gpu, hub, {.bandwidth = 1_GBps, .latency = 1_us});
  }
  return trial;
}

void add_step(Schedule& schedule, Operation operation, std::uint64_t offset, std::uint64_t bytes,
              std::vector<NodeIndex> route, bool with_previous) {
  schedule.steps.push_back(
      {offset, bytes, static_cast<std::uint32_t>(schedule.routes.size()), operation, with_previous});
  schedule.routes.push_back(std::move(route));
}

}  // namespace topoplan::test
