// The conversions that more than one binding file needs. Each is defined in the file of its type's header.
#pragma once

#include "snapshot.hpp"
#include "topoplan/benchmark_log.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::python {

BenchmarkRun benchmark_run_in(const Input& input);
/// From the arguments `without` and `slowed`.
Damage damage_in(const Input& in);
Predictor predictor_in(const Input& input);
Schedule schedule_in(const Input& input, const Snapshot& topology);

Output findings_output(const Snapshot& topology, const std::vector<Finding>& findings);
Output link_output(const Snapshot& topology, const Link& link);
Output prediction_output(const Prediction& prediction);
Output schedule_output(const Snapshot& topology, const Schedule& schedule);

}  // namespace topoplan::python
