#include "topoplan/place.hpp"

#include <fmt/format.h>

#include <numeric>

#include "placement/division.hpp"
#include "placement/exact.hpp"
#include "placement/swaps.hpp"

namespace topoplan {
namespace placement {
namespace {

std::uint32_t count_tasks(std::span<const Traffic> traffic, std::optional<std::uint32_t> stated, std::size_t devices) {
  std::uint64_t tasks = stated.value_or(0);
  for (const Traffic& row : traffic) {
    const std::uint64_t last = std::max(row.from, row.to);
    if (stated && last >= *stated) {
      throw Error(fmt::format("the traffic names task {}, but there are {} tasks, numbered from 0", last, *stated));
    }
    tasks = std::max(tasks, last + 1);
  }
  if (tasks > devices) {
    throw Error(fmt::format("there are {} tasks but only {} devices, and a device takes one task", tasks, devices));
  }
  return static_cast<std::uint32_t>(tasks);
}

std::vector<Flow> flows_of(std::span<const Traffic> traffic) {
  std::vector<Flow> flows;
  for (const Traffic& row : traffic) {
    if (row.from != row.to && row.bytes > Bytes()) {
      flows.push_back({row.from, row.to, static_cast<double>(row.bytes.count())});
    }
  }
  merge_flows(flows);
  return flows;
}

/// The best seating so far.
struct Leader {
  Machine& machine;
  std::span<const Flow> flows;
  PlaceObjective objective;
  Seating seating;
  Assessment assessment = machine.assess(flows, seating);

  void consider(Seating other) {
    if (other == seating) {
      return;
    }
    if (const Assessment rival = machine.assess(flows, other);
        rival.score(objective).beats(assessment.score(objective))) {
      seating = std::move(other);
      assessment = rival;
    }
  }
};

void search(Leader& leader, const PlaceRequest& request) {
  constexpr std::uint64_t most_default_steps = 20'000'000;
  constexpr std::uint64_t default_steps_per_edge = 50'000;
  constexpr std::uint64_t division_steps_per_edge = 200;
  constexpr std::uint64_t most_tries = 8;
  Machine& machine = leader.machine;
  const TaskGraph graph(static_cast<std::uint32_t>(leader.seating.size()), leader.flows);
  const std::uint64_t size = graph.size() + graph.edge_count();
  const std::uint64_t steps = request.steps.value_or(std::min(default_steps_per_edge * size, most_default_steps));
  const auto tries =
      static_cast<std::uint32_t>(std::clamp<std::uint64_t>(steps / (division_steps_per_edge * size), 1, most_tries));
  Random random(request.seed);

  leader.consider(divide(machine.order(), graph, Fill::tightly, tries, random));
  if (graph.size() < machine.size()) {
    leader.consider(divide(machine.order(), graph, Fill::loosely, tries, random));
  }
  const std::uint64_t swap_steps = graph.size() <= Machine::small ? steps : steps / 4;
  leader.consider(shorten(machine, graph, leader.seating, swap_steps, random));
  if (request.objective == PlaceObjective::congestion) {
    leader.consider(relieve(machine, graph, leader.flows, leader.seating, steps, random));
  }
}

Placement place_flows(const Topology& topology, const Network& network, std::span<const Flow> flows,
                      std::uint32_t tasks, const PlaceRequest& request) {
  require_reachable(topology, network, 0, false);
  if (!network.symmetric()) {
    require_reachable(topology, network.reversed(), 0, true);
  }
  Machine machine(network);
  Seating in_order(tasks);
  std::iota(in_order.begin(), in_order.end(), 0);
  Leader leader{machine, flows, request.objective, std::move(in_order)};
  Placement result{.devices = {},
                   .naive_cost = Duration(leader.assessment.cost),
                   .optimal = machine.size() <= most_exact_devices,
                   .naive_busiest = leader.assessment.busiest};
  if (result.optimal) {
    leader.consider(best_seating(machine, flows, request.objective, leader.seating));
  } else {
    search(leader, request);
  }
  for (const Rank rank : leader.seating) {
    result.devices.push_back(network.ranks()[rank]);
  }
  result.cost = Duration(leader.assessment.cost);
  result.busiest = leader.assessment.busiest;
  return result;
}

}  // namespace
}  // namespace placement

Placement place(const Topology& topology, std::span<const Traffic> traffic, const PlaceRequest& request) {
  std::vector<NodeIndex> devices = request.devices.empty() ? topology.default_ranks() : request.devices;
  const std::uint32_t tasks = placement::count_tasks(traffic, request.tasks, devices.size());
  const Network network(topology, devices);
  const std::vector<placement::Flow> flows = placement::flows_of(traffic);
  if (flows.empty()) {
    devices.resize(tasks);
    return {.devices = std::move(devices), .optimal = true};
  }
  return placement::place_flows(topology, network, flows, tasks, request);
}

}  // namespace topoplan
