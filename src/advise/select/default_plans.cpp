#include "advise/select/default_plans.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "advise/select/mscclpp_rules.hpp"

namespace topoplan::advise::selection {
namespace {

ExecutionPlan default_plan(std::string name, std::size_t nodes, Bytes least, Bytes most) {
  constexpr std::size_t ranks_per_node = 8;
  return {.name = std::move(name),
          .collective = Collective::allreduce,
          .world_size = nodes * ranks_per_node,
          .ranks_per_node = ranks_per_node,
          .buffers = BufferMode::in_place,
          .least_size = least,
          .most_size = most,
          .size_step = 16_B * (nodes * ranks_per_node)};
}

}  // namespace

std::string_view default_plan_caveat(std::string_view name) {
  return name == "allreduce_4nodes_128K_2M" ? "v0.10 registers it for 64 ranks, 4 a node, though it is written for 32"
                                            : "";
}

std::string about_default_plans(const MscclppSetup& setup, const CollectiveCall& call) {
  std::vector<std::string> misses;
  for (const ExecutionPlan& plan : {default_plan("allreduce_2nodes_1K_64K", 2, 1_KiB, 64_KiB),
                                    default_plan("allreduce_2nodes_128K_2M", 2, 128_KiB, 2_MiB),
                                    default_plan("allreduce_4nodes_1K_64K", 4, 1_KiB, 64_KiB),
                                    default_plan("allreduce_4nodes_128K_2M", 4, 128_KiB, 2_MiB)}) {
    if (plan.collective != call.collective || plan.world_size != setup.world_size ||
        plan.ranks_per_node != setup.ranks_per_node) {
      continue;
    }
    if (const std::string_view miss = why_plan_misses(plan, setup, call); !miss.empty()) {
      misses.push_back(fmt::format("{} {}", plan.name, miss));
    } else if (const std::string_view caveat = default_plan_caveat(plan.name); !caveat.empty()) {
      return fmt::format("; its default plan {} would fit, but {}", plan.name, caveat);
    } else {
      const std::string_view failure = why_plan_fails(plan, call);
      return fmt::format(
          "; its default plan {} takes this call once `python3 -m mscclpp --install` has written it "
          "(then use --plans ~/.cache/mscclpp/default){}{}",
          plan.name, failure.empty() ? "" : ", but ", failure);
    }
  }
  return misses.empty() ? "" : fmt::format("; of its default plans, {}", fmt::join(misses, ", and "));
}

}  // namespace topoplan::advise::selection
