#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "advise/select/default_plans.hpp"
#include "advise/select/mscclpp_rules.hpp"
#include "advise/select/mscclpp_setup.hpp"
#include "advise/select/recommend.hpp"

namespace topoplan {

using namespace advise::selection;

namespace {

void check_mscclpp_devices(const Topology& topology, std::span<const NodeIndex> ranks) {
  for (const NodeIndex rank : ranks) {
    const Node& node = topology.nodes().at(rank);
    if (node.kind != NodeKind::cuda && node.kind != NodeKind::rocm && node.kind != NodeKind::other) {
      throw Error(
          fmt::format("MSCCL++ runs on NVIDIA and AMD GPUs, and '{}' is of kind {}", node.id, to_string(node.kind)));
    }
  }
}

std::string mscclpp_reason(const MscclppSetup& setup, const CollectiveCall& call, const MscclppChoice& choice) {
  std::string reason(choice.rule);
  if (choice.plan != nullptr) {
    reason += ": " + choice.plan->file.string();
    const std::uint64_t step = choice.plan->size_step.count();
    if (step != 0 && call.size.count() % step != 0) {
      return fmt::format("{}; but MSCCL++ throws, as {} bytes is no multiple of {}", reason, call.size.count(), step);
    }
    return choice.warning.empty() ? reason : reason + "; but the call fails";
  }
  reason += about_default_plans(setup, call);
  const bool one_node = setup.ranks_per_node == setup.world_size;
  if (one_node && call.collective == Collective::allgather) {
    reason += fmt::format("; the message is one rank's input, {}", to_string(input_of_one_rank(setup, call)));
  }
  const std::string_view no_nvls = why_no_nvls(setup, call.type);
  if (one_node && call.collective == Collective::allreduce && !no_nvls.empty()) {
    reason += fmt::format("; no NVLS for {}, as {}", to_string(call.type), no_nvls);
  }
  return reason;
}

void warn_of_plans(const MscclppSetup& setup, const CollectiveCall& call, Selection& selection) {
  constexpr std::size_t most_listed = 5;
  std::vector<std::string> matches;
  std::vector<std::string> misses;
  for (const ExecutionPlan& plan : setup.plans) {
    const std::string_view miss = why_plan_misses(plan, setup, call);
    if (miss.empty()) {
      matches.push_back(plan.file.filename().string() + (why_plan_fails(plan, call).empty() ? "" : " (which fails)"));
    } else if (plan.collective == call.collective && misses.size() < most_listed) {
      misses.push_back(fmt::format("{} {}", plan.file.filename().string(), miss));
    }
  }
  if (matches.size() > 1) {
    selection.warnings.push_back(
        fmt::format("several plans match, and MSCCL++ may take any of them: {}", fmt::join(matches, ", ")));
  }
  if (matches.empty() && !setup.plans.empty()) {
    selection.reason += misses.empty() ? "; no execution plan is for this collective"
                                       : fmt::format("; no execution plan matches ({})", fmt::join(misses, "; "));
  }
}

/// Speaks only of what would change this answer.
void warn_of_unknown_gpus(const Topology& topology, std::span<const NodeIndex> ranks, const MscclppSetup& setup,
                          const CollectiveCall& call, Selection& selection) {
  const auto changes_with = [&](int capability, GpuVendor vendor) {
    MscclppSetup other = setup;
    other.compute_capability = capability;
    other.vendor = vendor;
    return select_mscclpp(other, call).algorithm != selection.algorithm.value_or("");
  };
  const bool nvidia = setup.vendor == GpuVendor::nvidia;
  if (nvidia && setup.compute_capability == 0) {
    if (changes_with(100, GpuVendor::nvidia)) {
      selection.warnings.emplace_back(
          "the topology does not show the compute capability; assumed below 10.0; set it with --compute-capability");
    }
    if (topology.nodes()[ranks.front()].kind == NodeKind::other && changes_with(0, GpuVendor::amd)) {
      selection.warnings.emplace_back("the topology does not show the vendor; assumed NVIDIA; set it with --vendor");
    }
  }
  const std::vector<int> capabilities = compute_capabilities(topology, ranks);
  const auto [least, most] = std::minmax_element(capabilities.begin(), capabilities.end());
  if (*least != *most && std::any_of(capabilities.begin(), capabilities.end(),
                                     [&](int capability) { return changes_with(capability, setup.vendor); })) {
    selection.warnings.emplace_back("the GPUs differ in compute capability, so their ranks would not choose alike");
  }
}

}  // namespace

Selection explain_mscclpp(const Topology& topology, std::span<const NodeIndex> ranks, const MscclppSetup& setup,
                          const CollectiveCall& call) {
  if (ranks.empty()) {
    throw Error("there are no ranks");
  }
  check_mscclpp_devices(topology, ranks);
  const MscclppChoice choice = select_mscclpp(setup, call);
  Selection selection{.reason = mscclpp_reason(setup, call, choice)};
  if (!choice.algorithm.empty()) {
    selection.algorithm = choice.algorithm;
  }
  if (choice.plan != nullptr) {
    selection.plan_file = choice.plan->file;
    if (const std::string_view caveat = default_plan_caveat(choice.plan->name); !caveat.empty()) {
      selection.warnings.push_back(fmt::format("as one of MSCCL++'s default plans, this is not used: {}", caveat));
    }
  }
  if (!choice.warning.empty()) {
    selection.warnings.emplace_back(choice.warning);
  }
  warn_of_plans(setup, call, selection);
  warn_of_unknown_gpus(topology, ranks, setup, call, selection);
  if (selection.algorithm) {
    return selection;
  }
  if (!setup.nccl_fallback) {
    selection.warnings.emplace_back("MSCCL++ needs NCCL to fall back on for this call (--nccl-fallback)");
  }
  try {
    // The topology says which switches aggregate. That is overruled only where it shows NVLS that is not usable.
    const bool aggregation = why_no_nvls(setup, call.type).empty() || !mscclpp_setup(topology, ranks).nvls;
    selection.recommendation = recommend(topology, ranks, call, aggregation);
  } catch (const Error& error) {
    selection.warnings.push_back(fmt::format("there is no recommendation: {}", error.what()));
  }
  return selection;
}

}  // namespace topoplan
