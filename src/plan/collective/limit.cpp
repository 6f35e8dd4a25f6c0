#include "plan/collective/limit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "plan/collective/bottleneck.hpp"
#include "plan/collective/bounds.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan {

using namespace planner::collectives;

namespace {

/// In the order of their ranks' ids. `limit` is in seconds per byte. A root's host is never among them.
std::vector<std::string> limiting_hosts(const Topology& topology, const Job& job, double limit) {
  const Network& network = job.fabric->network();
  std::vector<const Tier*> tiers{&job.fabric->tiers().front()};
  if (job.structure) {
    tiers.push_back(&job.structure->island_tier);
  }
  std::vector<double> times(job.ranks());
  for (const Tier* tier : tiers) {
    const std::vector<double> borders = border_times(job, *tier);
    for (Rank rank = 0; rank < job.ranks(); ++rank) {
      times[rank] = std::max(times[rank], borders[tier->group[network.ranks()[rank]]]);
    }
  }
  const auto host_of = [&](Rank rank) -> const std::string& {
    return topology.nodes()[network.original(network.ranks()[rank])].host;
  };
  std::unordered_map<std::string_view, bool> is_limiting;
  std::vector<std::string> hosts;
  for (Rank rank = 0; rank < job.ranks(); ++rank) {
    bool& limits = is_limiting[host_of(rank)];
    if (!limits && times[rank] >= limit * (1 - planner::thresholds::limiting_margin)) {
      limits = true;
      hosts.push_back(host_of(rank));
    }
  }
  const auto all = static_cast<double>(is_limiting.size());
  const bool few = all > 2 && static_cast<double>(hosts.size()) <= std::max(1.0, planner::thresholds::few_hosts * all);
  return few && !is_limiting[""] && !(job.rooted() && is_limiting[host_of(job.root)]) ? hosts
                                                                                      : std::vector<std::string>();
}

}  // namespace

Limit planner::collectives::explained(const Topology& topology, const Network& network,
                                      const congestion::Bound& bound) {
  Limit limit;
  limit.bottleneck_reason = explain_bottleneck(topology, network, bound);
  for (const ArcIndex index : bound.arcs) {
    const Arc& arc = network.arc(index);
    limit.bottleneck.push_back({network.original(arc.from), network.original(arc.to), Bandwidth(arc.capacity)});
  }
  return limit;
}

Limit planner::collectives::limit_of(const Topology& topology, const Job& job, const congestion::Bound& bound,
                                     Bytes size) {
  Limit limit = explained(topology, job.fabric->network(), bound);
  limit.limit_seconds = bound.seconds_per_byte * static_cast<double>(even_bytes(job.collective, size, job.ranks()));
  limit.limit_bandwidth = Bandwidth(1 / bound.seconds_per_byte);
  limit.limiting_hosts = limiting_hosts(topology, job, bound.seconds_per_byte);
  return limit;
}

Limit limit(const Topology& topology, const PlanRequest& request) {
  const Job job = job_of(topology, request);
  return job.ranks() > 1 ? limit_of(topology, job, cut_bound(job), request.size) : Limit();
}

PlanRequest without_hosts(const Topology& topology, PlanRequest request, const std::vector<std::string>& hosts) {
  const std::unordered_set<std::string_view> names(hosts.begin(), hosts.end());
  const std::vector<NodeIndex> before = request.ranks.empty() ? topology.default_ranks() : request.ranks;
  const std::size_t root = std::exchange(request.root, 0);
  request.ranks.clear();
  for (std::size_t place = 0; place < before.size(); ++place) {
    if (before[place] >= topology.nodes().size() || !names.contains(topology.nodes()[before[place]].host)) {
      request.root = place == root ? request.ranks.size() : request.root;
      request.ranks.push_back(before[place]);
    } else if (place == root && is_rooted(request.collective)) {
      throw Error(fmt::format("the root is on '{}'", topology.nodes()[before[place]].host));
    }
  }
  if (request.ranks.empty()) {
    throw Error("no rank is left without those hosts");
  }
  return request;
}

}  // namespace topoplan
