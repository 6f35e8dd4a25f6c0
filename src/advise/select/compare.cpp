#include "topoplan/compare.hpp"

#include <algorithm>

#include "topoplan/query.hpp"

namespace topoplan {
namespace {

std::optional<Predictor> predictor_if_nccl_applies(const Topology& topology,
                                                   const std::vector<std::vector<NodeIndex>>& groups,
                                                   const PlanRequest& request) {
  const auto all_are = [&](NodeKind kind) {
    const auto is_kind = [&](NodeIndex rank) {
      return topology.nodes()[NodeRef(rank).index_in(topology)].kind == kind;
    };
    return std::ranges::all_of(groups, [&](const auto& ranks) { return std::ranges::all_of(ranks, is_kind); });
  };
  const bool moves = std::ranges::any_of(groups, [](const auto& ranks) { return ranks.size() > 1; });
  if (!moves || request.profile == Profile::mpi || !(all_are(NodeKind::cuda) || all_are(NodeKind::rocm))) {
    return std::nullopt;
  }
  try {
    return groups.size() == 1 ? Predictor(topology, groups.front()) : Predictor::for_groups(topology, groups);
  } catch (const Error&) {
    return std::nullopt;  // A plan can do with links that NCCL cannot, such as those that run one way.
  }
}

}  // namespace

Comparison compare(const Timed& plan, Duration nccl) {
  constexpr double least_gain = 1.1;
  return {nccl.seconds(), nccl.seconds() > least_gain * plan.expected_seconds};
}

NcclBaseline::NcclBaseline(const Topology& topology, const PlanRequest& request)
    : predictor_(predictor_if_nccl_applies(topology, {request.ranks.empty() ? topology.default_ranks() : request.ranks},
                                           request)) {}

NcclBaseline::NcclBaseline(const Topology& topology, const std::vector<GroupRequest>& groups,
                           const PlanRequest& settings) {
  std::vector<std::vector<NodeIndex>> ranks(groups.size());
  std::ranges::transform(groups, ranks.begin(), &GroupRequest::ranks);
  predictor_ = predictor_if_nccl_applies(topology, ranks, settings);
}

Comparison NcclBaseline::compare(const Timed& plan, Collective collective, Bytes size) const {
  if (!predictor_ || plan.expected_seconds == 0) {
    return {};
  }
  return topoplan::compare(plan, predictor_->predict(collective, size).time);
}

Comparison NcclBaseline::compare(const Plan& plan) const { return compare(plan, plan.collective, plan.size); }

Comparison NcclBaseline::compare(const JointPlan& joint) const {
  const auto differ = [](const GroupPlan& a, const GroupPlan& b) {
    return a.collective != b.collective || a.size != b.size;
  };
  if (joint.groups.empty() || std::ranges::adjacent_find(joint.groups, differ) != joint.groups.end()) {
    return {};
  }
  return compare(joint, joint.groups.front().collective, joint.groups.front().size);
}

}  // namespace topoplan
