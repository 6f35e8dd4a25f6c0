#include "topoplan/compare.hpp"

#include <algorithm>

#include "topoplan/query.hpp"

namespace topoplan {

Comparison compare(const Plan& plan, Duration nccl) {
  constexpr double least_gain = 1.1;
  return {nccl.seconds(), nccl.seconds() > least_gain * plan.expected_seconds};
}

NcclBaseline::NcclBaseline(const Topology& topology, const PlanRequest& request) {
  const std::vector<NodeIndex> ranks = request.ranks.empty() ? topology.default_ranks() : request.ranks;
  const auto all_are = [&](NodeKind kind) {
    return std::ranges::all_of(
        ranks, [&](NodeIndex rank) { return topology.nodes()[NodeRef(rank).index_in(topology)].kind == kind; });
  };
  if (ranks.size() < 2 || request.profile == Profile::mpi || !(all_are(NodeKind::cuda) || all_are(NodeKind::rocm))) {
    return;
  }
  try {
    predictor_.emplace(topology, ranks);
  } catch (const Error&) {
    predictor_.reset();  // A plan can do with links that NCCL cannot, such as those that run one way.
  }
}

Comparison NcclBaseline::compare(const Plan& plan) const {
  if (!predictor_ || plan.expected_seconds == 0) {
    return {};
  }
  return topoplan::compare(plan, predictor_->predict(plan.collective, plan.size).time);
}

}  // namespace topoplan
