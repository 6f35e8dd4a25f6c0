#include <algorithm>
#include <optional>

#include "plan/collective/cluster/patterns.hpp"
#include "plan/collective/constructions.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives {

using namespace cluster;

namespace {

bool sums_inside_islands(const Job& job) {
  const Network& network = job.fabric->network();
  for (NodeIndex node = 0; network.has_aggregators() && node < network.node_count(); ++node) {
    if (network.aggregates(node) && job.structure->island_tier.group[node] != absent) {
      return true;
    }
  }
  return false;
}

/// The one that suits most clusters first.
std::vector<Grouping> groupings(const ClusterStructure& structure) {
  const auto islands = static_cast<double>(structure.islands.size());
  const auto divides = [&](const SwitchLevel& level) {
    return level.pods.group_count > 1 && level.pods.group_count < islands;
  };
  std::vector found{Grouping::pods};
  if (islands <= thresholds::most_ungrouped_islands &&
      (divides(structure.levels.front()) || islands > thresholds::widest_pod)) {
    found.push_back(Grouping::none);
  }
  if (std::any_of(structure.levels.begin() + 1, structure.levels.end(), divides)) {
    found.push_back(Grouping::all_levels);
  }
  return found;
}

}  // namespace

std::vector<Recipe> cluster_recipes(const Job& job, Duration time_limit, bool side_paths) {
  if (!job.structure) {
    return {};
  }
  const auto shared = std::make_shared<std::shared_ptr<const Cluster>>();
  const auto cluster = [shared, &job] {
    return *shared = *shared ? *shared : std::make_shared<const Cluster>(job.fabric->network(), *job.structure);
  };
  const auto islands = static_cast<double>(job.structure->islands.size());
  const double work = thresholds::work_per_cluster_arc * static_cast<double>(job.fabric->network().arcs().size());
  if (job.collective == Collective::alltoall) {
    const auto build = [cluster](const Wiring& /*wiring*/) { return make_cluster_alltoall(cluster()); };
    return {{.algorithm = "hierarchical", .build = build, .two_way = true, .work = work}};
  }
  const DataStart origin = job.rooted()                 ? DataStart::root
                           : has_shards(job.collective) ? DataStart::shards
                                                        : DataStart::anywhere;
  const Duration packing_time(
      std::max(thresholds::least_planning_time / 2, time_limit.seconds() * thresholds::island_time_share));
  std::vector<Recipe> recipes;
  for (const Grouping grouping : groupings(*job.structure)) {
    const double widest = grouping == Grouping::none ? islands : job.structure->levels.front().pods.group_count;
    for (const bool in_switch : sums_inside_islands(job) ? std::vector{true, false} : std::vector{false}) {
      const SpreadRequest request{grouping, origin, job.root, in_switch, packing_time, job.layers.get(), side_paths};
      recipes.push_back(
          {.algorithm = in_switch ? "in-switch" : "hierarchical",
           .build = [cluster, request](const Wiring& /*wiring*/) { return make_cluster_spread(cluster(), request); },
           .two_way = true,
           .work = work + thresholds::work_per_handover * islands * widest});
    }
  }
  return recipes;
}

}  // namespace topoplan::planner::collectives
