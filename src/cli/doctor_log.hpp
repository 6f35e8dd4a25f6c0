// doctor --log: each run of a benchmark beside its prediction.
#pragma once

#include <vector>

#include "base/json_writer.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/benchmark_log.hpp"

namespace topoplan::cli {

Parameter log_parameter();
Parameter log_collective_parameter();

/// None without --log.
std::vector<BenchmarkRun> logged_runs(const Arguments& arguments);

/// Like load_job, with what the runs say in place of what would be assumed.
Job load_logged_job(const Arguments& arguments, const std::vector<BenchmarkRun>& runs);

/// Prints the notes, and adds each run's findings to the others, faults first.
std::vector<CheckedRun> check_log(const Arguments& arguments, const Job& job, std::vector<BenchmarkRun> runs,
                                  std::vector<Finding>& findings);

void write_run(JsonWriter& json, const Topology& topology, const CheckedRun& checked);
void print_runs(const std::vector<CheckedRun>& runs);

}  // namespace topoplan::cli
