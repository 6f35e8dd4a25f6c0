#include "topoplan/doctor.hpp"

#include "cli/commands.hpp"
#include "cli/doctor_log.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

/// Past the first few, by their first lines alone.
void print_findings(const std::vector<Finding>& findings) {
  print_line(tally(findings));
  const std::size_t whole = room_for(findings.size(), 3);
  const std::size_t shown = room_for(findings.size(), 10);
  for (std::size_t place = 0; place < shown; ++place) {
    const Finding& finding = findings[place];
    if (place <= whole) {
      print_line();
    }
    print_line("{}: {} [{}]", to_string(finding.severity), finding.message, finding.check);
    Table facts{{"evidence", finding.evidence}, {"cost", finding.cost}, {"fix", finding.fix}};
    std::erase_if(facts, [&](const TableRow& fact) { return fact.back().empty() || place >= whole; });
    print_table(facts, "<", "  ");
  }
  print_rest(findings.size(), shown, "finding");
}

Status run_doctor(const Arguments& arguments) {
  std::vector<BenchmarkRun> logged = logged_runs(arguments);
  Job job = load_logged_job(arguments, logged);
  const Damage damage = damage_of(arguments, job.topology);
  if (!damage.without.empty() || !damage.slowed.empty()) {
    job.topology = damaged(job.topology, damage);
  }
  std::vector<Finding> findings = doctor(job.topology, {.ranks = job.ranks, .sysfs = sysfs_of(arguments)});
  const std::vector<CheckedRun> runs = check_log(arguments, job, std::move(logged), findings);
  if (arguments.json()) {
    print_json([&](JsonWriter& json) {
      json.object({{"findings", [&] { write_result(json, job.topology, findings); }},
                   {"runs", json.each(runs, [&](const CheckedRun& run) { write_run(json, job.topology, run); })}});
    });
  } else {
    print_findings(findings);
    print_runs(runs);
  }
  return has_fault(findings) ? Status::fault_found : Status::done;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Find faults in the wiring or in an nccl-tests log, with their cost and their fix",
          .examples = {"topoplan doctor local", "topoplan doctor topo.txt --devices 0,1",
                       "topoplan doctor dgx-h100 --log all_reduce.log"},
          .parameters = with_topology({
              log_parameter(),
              log_collective_parameter(),
              without_parameter(),
              slow_parameter(),
          }),
          .run = run_doctor};
}

}  // namespace topoplan::cli
