// What NCCL's own lines in a benchmark's log reveal.
#pragma once

#include <vector>

#include "advise/doctor/log_job.hpp"
#include "topoplan/predict.hpp"

namespace topoplan::advise::diagnosis {

namespace logs = read::logs;

std::vector<Finding> findings_in_messages(const BenchmarkRun& run, const LogJob& job);

/// NCCL's warnings, by host and device, and the hosts on which it finds fewer NICs than on others.
std::vector<Finding> errors_in_messages(const BenchmarkRun& run);

/// The run's launch style, and the one algorithm or protocol that its environment forces. A list forces none.
PredictOptions settings_of(const BenchmarkRun& run);

}  // namespace topoplan::advise::diagnosis
