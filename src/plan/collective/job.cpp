#include "plan/collective/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "model/structure/symmetry.hpp"

namespace topoplan::planner::collectives {

void check_size(Bytes size) {
  constexpr Bytes largest{std::uint64_t{1} << 50U};
  if (size > largest) {
    throw Error(fmt::format("the size can be at most {}, not {}", to_string(largest), to_string(size)));
  }
}

void check_request(const PlanRequest& request, std::size_t ranks) {
  const auto names = algorithm_names();
  if (!request.algorithm.empty() && std::find(names.begin(), names.end(), request.algorithm) == names.end()) {
    throw Error(fmt::format("there is no algorithm '{}'; choose from {}", request.algorithm, fmt::join(names, ", ")));
  }
  if (ranks == 0) {
    throw Error("the topology has no accelerators and no CPUs, so there are no ranks");
  }
  if (request.root >= ranks) {
    throw Error(fmt::format("the root is rank {}, but the ranks are 0 to {}", request.root, ranks - 1));
  }
  if (!(request.message_cost.seconds() >= 0) || request.message_cost > Duration(3600) ||
      !(request.time_limit.seconds() >= 0)) {
    throw Error("the message cost and the time limit must be zero or more, and the former at most an hour");
  }
}

namespace {

void set_fabric(Job& job, const Topology& topology, Network network) {
  if (auto torus = find_uniform_torus(topology, network)) {
    job.torus = std::make_shared<const TorusLayout>(std::move(*torus));
  }
  job.fabric = std::make_shared<Fabric>(std::move(network));
  if (auto structure = find_structure(topology, job.fabric->network(), job.fabric->tiers())) {
    job.structure = std::make_shared<const ClusterStructure>(std::move(*structure));
  }
}

}  // namespace

Schedule Job::empty_schedule(Bytes size) const {
  const Network& network = fabric->network();
  Schedule schedule{collective, size, rooted() ? (*places)[root] : 0, std::vector<NodeIndex>(ranks())};
  for (Rank rank = 0; rank < ranks(); ++rank) {
    schedule.ranks[(*places)[rank]] = network.original(network.ranks()[rank]);
  }
  return schedule;
}

Job job_of(const Topology& topology, const PlanRequest& request) {
  const std::vector<NodeIndex> ranks = request.ranks.empty() ? topology.default_ranks() : request.ranks;
  check_request(request, ranks.size());
  Job job{nullptr, request.collective};
  Network network = Network::canonical(topology, ranks, request.aggregation && job.collective == Collective::allreduce);
  const auto rank_at = [&](std::size_t place) { return network.rank_of(network.node_for(ranks[place])); };
  std::vector<Rank> places(ranks.size());
  for (Rank place = 0; place < places.size(); ++place) {
    places[rank_at(place)] = place;
  }
  job.places = std::make_shared<const std::vector<Rank>>(std::move(places));
  job.root = job.rooted() ? rank_at(request.root) : 0;
  if (job.collective != Collective::reduce || network.symmetric()) {
    require_reachable(topology, network, job.root, false);
  }
  if (job.collective != Collective::broadcast && !network.symmetric()) {
    require_reachable(topology, network.reversed(), job.root, true);
  }
  job.layers = std::make_shared<const Layers>(topology, network);
  set_fabric(job, topology, std::move(network));
  return job;
}

std::optional<Job> without_side_paths(const Topology& topology, const Job& job) {
  if (job.layers->domain_count() > 1) {
    return std::nullopt;
  }
  const Network& whole = job.fabric->network();
  const std::vector<bool> scale_up = job.layers->scale_up_arcs(whole);
  if (std::find(scale_up.begin(), scale_up.end(), false) == scale_up.end()) {
    return std::nullopt;
  }
  Network network = whole.only(scale_up);
  if (!joins_all_ranks(network)) {
    return std::nullopt;
  }
  Job part{.collective = job.collective, .root = job.root, .places = job.places, .layers = job.layers};
  set_fabric(part, topology, std::move(network));
  return part;
}

}  // namespace topoplan::planner::collectives
