// What a run's log says was forced on NCCL, and what NCCL then chose.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "advise/tune/cells.hpp"
#include "read/logs/detailed_run.hpp"

namespace topoplan::advise::tuning {

/// By name. A variable whose value differs between ranks has them all.
using Variables = std::map<std::string, std::set<std::string>>;

/// From NCCL's lines "NCCL_ALGO set by environment to Ring".
Variables logged_variables(const BenchmarkRun& run);

/// The cells that NCCL_ALGO and NCCL_PROTO left to the collective; nothing for a run with NCCL's defaults. Throws Error
/// if the log does not say, or contradicts itself.
std::optional<Cells> forced_cells(const read::logs::DetailedRun& run, const Variables& logged, Collective collective);

/// By size. There are several where the choice depends on the type.
using Choices = std::map<Bytes, Cells>;

/// From the lines of NCCL_DEBUG_SUBSYS=TUNING.
Choices logged_choices(const BenchmarkRun& run, Collective collective);

}  // namespace topoplan::advise::tuning
