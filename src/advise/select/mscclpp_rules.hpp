// The parts of select_mscclpp that its explanation needs too.
#pragma once

#include "topoplan/select.hpp"

namespace topoplan::advise::selection {

/// Empty if NVLS is usable for the type.
std::string_view why_no_nvls(const MscclppSetup& setup, ElementType type);
/// Empty if the plan serves the call.
std::string_view why_plan_misses(const ExecutionPlan& plan, const MscclppSetup& setup, const CollectiveCall& call);
/// MSCCL++'s message size.
Bytes input_of_one_rank(const MscclppSetup& setup, const CollectiveCall& call);
/// Empty if a call that the plan matches will run.
std::string_view why_plan_fails(const ExecutionPlan& plan, const CollectiveCall& call);

}  // namespace topoplan::advise::selection
