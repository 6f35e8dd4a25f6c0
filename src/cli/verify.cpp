#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "plan/schedule/verify_input.hpp"
#include "topoplan/mscclpp.hpp"

namespace topoplan::cli {
namespace {

Status verify_execution_plan(const Arguments& arguments, std::string_view text) {
  if (arguments.has("--trace")) {
    throw Error("--trace needs a schedule file; an MSCCL++ execution plan is not timed");
  }
  const Job job = load_job(arguments);
  MscclppVerdict verdict;
  try {
    verdict = verify_mscclpp(job.topology, text, job.ranks);
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input_name(arguments.text("SCHEDULE")), error.what()));
  }
  for (const std::string& warning : verdict.warnings) {
    print_warning(warning);
  }
  if (arguments.json()) {
    print_result(job.topology, verdict, {{"seconds", std::nullopt}});
  } else if (verdict.valid) {
    print_line("valid: the MSCCL++ plan computes its collective with no deadlock and no data race (proven at {}{})",
               to_string(verdict.sizes.front()),
               verdict.sizes.size() > 1 ? " and " + to_string(verdict.sizes.back()) : "");
  } else {
    print_line("not valid: {}", verdict.fault);
  }
  return verdict.valid ? Status::done : Status::fault_found;
}

Status run_verify(const Arguments& arguments) {
  check_one_standard_input(arguments, "SCHEDULE");
  const Duration message_cost = arguments.find("--message-cost", parse_duration).value_or(default_message_cost);
  InputFile input(arguments.text("SCHEDULE"));
  // A schedule that names its format at its start need not be held whole to tell what it is.
  if (input.start().find("\"topoplan-schedule\"") == std::string_view::npos) {
    input.read_to_end();
  }
  if (is_mscclpp_plan(input.start())) {
    return verify_execution_plan(arguments, input.start());
  }
  const Topology topology = load_topology(arguments);
  const auto [verdict, schedule] = planner::scheduling::verify_input(topology, std::move(input), message_cost);
  if (const auto file = arguments.find("--trace"); file && verdict.valid) {
    save_trace(topology, schedule, message_cost, *file);
    if (file == "-") {
      return Status::done;
    }
  }
  if (arguments.json()) {
    print_result(topology, verdict);
  } else if (verdict.valid) {
    print_line("valid: the schedule computes its collective in {}", to_string(verdict.time));
  } else if (verdict.step) {
    print_line("not valid: step {} (counting from 0): {}", *verdict.step, verdict.fault);
  } else {
    print_line("not valid: {}", verdict.fault);
  }
  return verdict.valid ? Status::done : Status::fault_found;
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Prove that a schedule computes its collective and time it, or name its first wrong step",
          .examples = {"topoplan verify dgx-h100 schedule.json",
                       "topoplan verify dgx-h100 schedule.json --trace trace.json"},
          .parameters = with_topology({
              {"SCHEDULE", "A schedule file or an MSCCL++ execution plan, or - for standard input"},
              trace_parameter(),
              message_cost_parameter(),
          }),
          .run = run_verify};
}

}  // namespace topoplan::cli
