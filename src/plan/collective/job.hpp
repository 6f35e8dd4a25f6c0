// What is to be planned, at any size.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "model/structure/cluster_structure.hpp"
#include "model/structure/torus_shape.hpp"
#include "plan/collective/fabric.hpp"
#include "plan/collective/layers.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::planner::collectives {

/// Ranks and nodes go by their numbers in the fabric's network, which do not depend on the order of a file.
struct Job {
  std::shared_ptr<const Fabric> fabric{};
  Collective collective = Collective::allreduce;
  Rank root = 0;
  std::shared_ptr<const TorusLayout> torus{};           ///< If the ranks form a uniform one.
  std::shared_ptr<const ClusterStructure> structure{};  ///< If they form a cluster.
  std::shared_ptr<const std::vector<Rank>> places{};    ///< Of each rank, in the list that the caller gave.
  std::shared_ptr<const Layers> layers{};

  [[nodiscard]] Rank ranks() const { return fabric->network().rank_count(); }
  [[nodiscard]] bool rooted() const { return is_rooted(collective); }
  [[nodiscard]] bool gathers() const { return reduces(collective); }
  [[nodiscard]] bool spreads() const { return !gathers() || collective == Collective::allreduce; }

  /// Without steps, and in the caller's terms.
  [[nodiscard]] Schedule empty_schedule(Bytes size) const;
};

/// These throw Error on a figure or a name that no topology would allow.
void check_size(Bytes size);
void check_request(const PlanRequest& request, std::size_t ranks);

/// Throws Error if the request is impossible.
Job job_of(const Topology& topology, const PlanRequest& request);

/// The same job on the scale-up links alone, if those join all its ranks and it has others too.
std::optional<Job> without_side_paths(const Topology& topology, const Job& job);

}  // namespace topoplan::planner::collectives
