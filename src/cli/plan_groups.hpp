// `plan --groups`.
#pragma once

#include <optional>
#include <vector>

#include "cli/topology_arguments.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::cli {

struct GroupedJob {
  const Topology& topology;  ///< With the damage done.
  const Damage& damage;
  PlanRequest request;  ///< Its ranks are those before the damage, which --groups and `share` count.
  std::optional<std::vector<std::size_t>> share;
};

/// Plans each size, writes the files, and prints the result unless one of those is standard output.
void plan_in_groups(const Arguments& arguments, const GroupedJob& job, bool prints_file);

}  // namespace topoplan::cli
