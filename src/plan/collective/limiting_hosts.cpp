#include "plan/collective/limiting_hosts.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "plan/collective/bounds.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan {

using namespace planner::collectives;

std::vector<std::string> planner::collectives::limiting_hosts(const Topology& topology, const Job& job, double limit) {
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

PlanRequest without_hosts(const Topology& topology, PlanRequest request, const std::vector<std::string>& hosts) {
  const std::unordered_set<std::string_view> names(hosts.begin(), hosts.end());
  const std::vector<NodeIndex> before = request.ranks.empty() ? topology.default_ranks() : request.ranks;
  const std::size_t root = std::exchange(request.root, 0);
  request.ranks.clear();
  for (std::size_t place = 0; place < before.size(); ++place) {
    if (before[place] >= topology.nodes().size() || !names.contains(topology.nodes()[before[place]].host)) {
      request.root = place == root ? request.ranks.size() : request.root;
      request.ranks.push_back(before[place]);
    } else if (place == root &&
               (request.collective == Collective::broadcast || request.collective == Collective::reduce)) {
      throw Error(fmt::format("the root is on '{}'", topology.nodes()[before[place]].host));
    }
  }
  if (request.ranks.empty()) {
    throw Error("no rank is left without those hosts");
  }
  return request;
}

}  // namespace topoplan
