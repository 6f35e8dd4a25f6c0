// MSCCL++'s choice of algorithm, as of v0.10. docs/reference/select.md has the same rules as tables.
#include "advise/select/mscclpp_rules.hpp"

#include <algorithm>

namespace topoplan {

using namespace advise::selection;

namespace {

bool is_capability_10(const MscclppSetup& setup) { return setup.compute_capability / 10 == 10; }

bool has_zero_copy(const MscclppSetup& setup, const CollectiveCall& call) {
  return why_no_nvls(setup, call.type).empty() && setup.symmetric_memory && call.cumem;
}

/// The rows that both of allreduce's tables have in their middle.
std::optional<MscclppChoice> packet_or_zero_copy(Bytes message, bool zero_copy) {
  if (message <= 64_KiB) {
    return {{"default_allreduce_packet", "the message is at most 64 KiB"}};
  }
  if (zero_copy) {
    return {{"default_allreduce_nvls_zero_copy",
             "the message is over 64 KiB, and NVLS, symmetric memory and cuMemMap buffers allow zero copy"}};
  }
  if (message <= 1_MiB) {
    return {{"default_allreduce_packet", "the message is at most 1 MiB, without NVLS zero copy"}};
  }
  return std::nullopt;
}

MscclppChoice allreduce_on_capability_10(const MscclppSetup& setup, const CollectiveCall& call) {
  if (call.size <= 32_KiB) {
    return {"default_allreduce_nvls_packet", "the message is at most 32 KiB, on compute capability 10",
            why_no_nvls(setup, call.type).empty()
                ? ""
                : "MSCCL++ chooses nvls_packet here although NVLS is not usable, so the call may fail"};
  }
  if (setup.symmetric_memory) {
    return packet_or_zero_copy(call.size, has_zero_copy(setup, call))
        .value_or(MscclppChoice{"default_allreduce_rsag_zero_copy",
                                "the message is over 1 MiB, with symmetric memory but without NVLS zero copy"});
  }
  if (call.size <= 2_MiB) {
    return {"default_allreduce_packet", "the message is over 32 KiB and at most 2 MiB, without symmetric memory"};
  }
  if (call.capture) {
    return {"default_allreduce_rsag_zero_copy",
            "the message is over 2 MiB, inside a graph capture and without symmetric memory"};
  }
  if (call.size <= 8_MiB) {
    return {"default_allreduce_rsag", "the message is over 2 MiB and at most 8 MiB, without symmetric memory"};
  }
  return {"default_allreduce_rsag_pipeline", "the message is over 8 MiB, without symmetric memory"};
}

MscclppChoice allreduce_on_others(const MscclppSetup& setup, const CollectiveCall& call) {
  const bool nvls = why_no_nvls(setup, call.type).empty();
  if (call.size <= 16_KiB) {
    return {"default_allreduce_allpair_packet", "the message is at most 16 KiB"};
  }
  if (call.size <= 32_KiB && nvls) {
    return {"default_allreduce_nvls_packet", "the message is over 16 KiB and at most 32 KiB, and NVLS is usable"};
  }
  if (const auto choice = packet_or_zero_copy(call.size, has_zero_copy(setup, call))) {
    return *choice;
  }
  if (nvls && call.size < 16_MiB) {
    return {"default_allreduce_nvls_warp_pipeline",
            "the message is over 1 MiB and under 16 MiB, and NVLS is usable, though not with zero copy"};
  }
  if (nvls) {
    return {"default_allreduce_nvls_block_pipeline",
            "the message is at least 16 MiB, and NVLS is usable, though not with zero copy"};
  }
  if (setup.vendor == GpuVendor::amd) {
    return {"default_allreduce_fullmesh", "the message is over 1 MiB, on AMD GPUs without NVLS"};
  }
  if (!setup.nccl_fallback) {
    return {"default_allreduce_fullmesh", "the message is over 1 MiB, with neither NVLS nor NCCL to fall back on"};
  }
  return {"", "the message is over 1 MiB and NVLS is not usable, so MSCCL++ leaves it to NCCL"};
}

MscclppChoice allgather_on_one_node(const MscclppSetup& setup, Bytes message) {
  if (message <= 32_MiB) {
    return {"default_allgather_fullmesh2", "the message is at most 32 MiB"};
  }
  if (setup.vendor == GpuVendor::amd) {
    return {"default_allgather_fullmesh2", "AMD GPUs use it at every size"};
  }
  if (!setup.nccl_fallback) {
    return {"default_allgather_fullmesh", "the message is over 32 MiB, with no NCCL to fall back on"};
  }
  return {"", "the message is over 32 MiB, so MSCCL++ leaves it to NCCL"};
}

}  // namespace

std::string_view advise::selection::why_no_nvls(const MscclppSetup& setup, ElementType type) {
  if (!setup.nvls) {
    return "the hardware lacks it";
  }
  if (type == ElementType::uint8 || type == ElementType::float8_e4m3b15) {
    return "switches cannot reduce this type";
  }
  if (!is_fp8(type) || setup.vendor == GpuVendor::amd) {
    return {};
  }
  if (setup.compute_capability < 100) {
    return "FP8 needs compute capability 10 or more";
  }
  return setup.fp8_nvls ? "" : "FP8 needs a build with the architecture-specific instructions (--fp8-nvls)";
}

std::string_view advise::selection::why_plan_misses(const ExecutionPlan& plan, const MscclppSetup& setup,
                                                    const CollectiveCall& call) {
  if (plan.collective != call.collective) {
    return "is for another collective";
  }
  if (plan.world_size != setup.world_size) {
    return "is for another number of ranks";
  }
  if (plan.ranks_per_node != setup.ranks_per_node) {
    return "is for another number of ranks per node";
  }
  if (plan.buffers == (call.in_place ? BufferMode::out_of_place : BufferMode::in_place)) {
    return call.in_place ? "works only out of place" : "works only in place (--in-place)";
  }
  return plan.least_size <= call.size && call.size <= plan.most_size ? "" : "is for other sizes";
}

std::string_view advise::selection::why_plan_fails(const ExecutionPlan& plan, const CollectiveCall& call) {
  if (plan.size_step == Bytes()) {
    return "MSCCL++ takes the plan and then divides by zero, as its alignment or a buffer's count of chunks is 0";
  }
  if (call.size.count() % plan.size_step.count() != 0) {
    return "MSCCL++ takes the plan and then throws, as the size is not aligned with its chunks";
  }
  using enum ElementType;
  const bool known_type =
      call.type != int8 && call.type != uint8 && call.type != int64 && call.type != uint64 && call.type != float64;
  return known_type ? "" : "MSCCL++ takes the plan and then fails, as plans do not run on this data type";
}

Bytes advise::selection::input_of_one_rank(const MscclppSetup& setup, const CollectiveCall& call) {
  const std::size_t shares = call.collective == Collective::allgather ? setup.world_size : 1;
  return Bytes(call.size.count() / std::max<std::size_t>(shares, 1));
}

MscclppChoice select_mscclpp(const MscclppSetup& setup, const CollectiveCall& call) noexcept {
  for (const ExecutionPlan& plan : setup.plans) {
    if (why_plan_misses(plan, setup, call).empty()) {
      return {.algorithm = plan.name,
              .rule = "an execution plan fits the collective, the ranks, the buffer mode and the size",
              .warning = why_plan_fails(plan, call),
              .plan = &plan};
    }
  }
  if (setup.ranks_per_node != setup.world_size) {
    return {"", "across nodes MSCCL++ runs only execution plans"};
  }
  switch (call.collective) {
    case Collective::allreduce:
      return is_capability_10(setup) ? allreduce_on_capability_10(setup, call) : allreduce_on_others(setup, call);
    case Collective::allgather:
      return allgather_on_one_node(setup, input_of_one_rank(setup, call));
    default:
      return {"", "MSCCL++ has a built-in choice only for allreduce and allgather"};
  }
}

}  // namespace topoplan
