#include "topoplan/doctor.hpp"

#include <algorithm>

#include "advise/doctor/log_speed.hpp"
#include "cli/commands.hpp"
#include "cli/damage_arguments.hpp"
#include "cli/doctor_log.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

void print_findings(const std::vector<Finding>& findings) {
  std::size_t faults = 0;
  for (const Finding& finding : findings) {
    faults += finding.severity == Severity::fault ? 1 : 0;
    print_line("{}: {} [{}]", to_string(finding.severity), finding.message, finding.check);
    for (const auto& [label, text] :
         {std::pair("evidence", &finding.evidence), std::pair("cost", &finding.cost), std::pair("fix", &finding.fix)}) {
      if (!text->empty()) {
        print_line("  {:<9} {}", label, *text);
      }
    }
    print_line();
  }
  const auto tally = [](std::size_t count, std::string_view noun) {
    return count == 0 ? fmt::format("no {}", noun) : fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
  };
  const bool is_open =
      faults == 0 && std::ranges::any_of(findings, [](const Finding& finding) {
        return finding.check == advise::diagnosis::not_judged || finding.check == advise::diagnosis::ran_alone;
      });
  print_line("{}, {}", is_open ? "no verdict" : tally(faults, "fault"), tally(findings.size() - faults, "warning"));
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
    print_runs(runs);
    print_findings(findings);
  }
  return has_fault(findings) ? Status::fault_found : Status::done;
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Find what is broken or poorly chosen, what it costs, and the fix",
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
