// What NCCL's own lines in a benchmark's log reveal.
#pragma once

#include <vector>

#include "logs/log_job.hpp"

namespace topoplan::logs {

std::vector<Finding> findings_in_messages(const BenchmarkRun& run, const LogJob& job);

}  // namespace topoplan::logs
