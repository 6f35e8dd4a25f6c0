// The execution plans that come with MSCCL++. They exist only after `python3 -m mscclpp --install`.
#pragma once

#include "topoplan/select.hpp"

namespace topoplan::advise::selection {

/// A clause to add to a reason. Empty if none of them is for these ranks and this collective.
std::string about_default_plans(const MscclppSetup& setup, const CollectiveCall& call);
/// Why MSCCL++ passes over its plan of this name even when it is installed. Empty if it does not.
std::string_view default_plan_caveat(std::string_view name);

}  // namespace topoplan::advise::selection
