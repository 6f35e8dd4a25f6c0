#include "topoplan/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ostream>

#include "base/files.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

void write_tuning_script(const Arguments& arguments) {
  TuningScriptRequest request;
  std::ranges::transform(arguments.all("--collective"), std::back_inserter(request.collectives), parse_collective);
  request.launcher = arguments.find("--launcher", parse_launcher).value_or(request.launcher);
  request.repeats = arguments.find("--repeats", parse_count).value_or(request.repeats);
  if (const std::vector<Bytes> sizes = sizes_in(arguments); !sizes.empty()) {
    request.least_size = sizes.front();
    request.most_size = sizes.back();
  }
  const Job job = load_job(arguments);
  request.ranks = job.ranks;
  const std::string script = nccl_tuning_script(job.topology, request);
  const std::string file = arguments.find("--output").value_or("-");
  if (file != "-" || !arguments.json()) {
    write_file(file, [&](std::ostream& out) { out << script; });
  }
  if (arguments.json()) {
    print_json({{"script", script}});
  }
}

/// A warning for each reason. room_for would add its line to standard output, which may hold data.
void print_left_out(const std::vector<UnusedRun>& left_out, bool all) {
  std::map<std::string_view, std::vector<std::string>> places;
  for (const UnusedRun& run : left_out) {
    places[run.reason].push_back(run.line == 0 ? run.file : fmt::format("{}:{}", run.file, run.line));
  }
  const std::size_t shown = all ? places.size() : std::min<std::size_t>(places.size(), 10);
  std::for_each_n(places.begin(), shown, [&](const auto& place) {
    const auto& [reason, runs] = place;
    print_warning(fmt::format("left out {}: {}", first_few(runs, ", ", all ? runs.size() : 2), reason));
  });
  if (shown < places.size()) {
    print_warning(
        fmt::format("left out more, for {}; --all lists them", words::counted(places.size() - shown, "other reason")));
  }
}

void print_gains(const std::vector<MeasuredGain>& gains, std::size_t most) {
  Table table{{"collective", "size", "run", "time (us)", "default", "time (us)", "saves", "noise"}};
  const std::size_t shown = room_for(gains.size(), most);
  for (const MeasuredGain& each : std::span(gains).first(shown)) {
    table.push_back({std::string(to_string(each.collective)), to_string(each.size), to_string(each.choice),
                     in_microseconds(each.time), each.default_choice ? to_string(*each.default_choice) : "not logged",
                     in_microseconds(each.default_time), fmt::format("{:.1f}%", 100 * each.gain),
                     fmt::format("{:.1f}%", 100 * each.noise)});
  }
  print_table(table, "<><><>>>");
  print_rest(gains.size(), shown, "size");
}

void print_tuning(const Tuning& tuning) {
  print_line(tuning.summary);
  std::vector<MeasuredGain> proven;
  for (const TunedRange& row : tuning.rows) {
    proven.insert(proven.end(), row.gains.begin(), row.gains.end());
  }
  if (!proven.empty()) {
    print_line();
    print_gains(proven, 30);
  }
  if (!tuning.unproven.empty()) {
    std::vector<MeasuredGain> nearest = tuning.unproven;
    std::ranges::stable_sort(nearest, std::greater(), [](const MeasuredGain& each) { return each.gain / each.noise; });
    print_line();
    print_line("These are within the noise, so they get no row. More repeats would show whether they are real.");
    print_gains(nearest, 3);
  }
}

void tune_from_logs(const Arguments& arguments) {
  for (const char* option : {"--collective", "--launcher", "--repeats", "--size"}) {
    if (arguments.has(option)) {
      throw Error(fmt::format("{} is for the script, and does not go with --log", option));
    }
  }
  check_one_standard_input(arguments, "--log");
  const bool table_is_printed = check_outputs(arguments, {"--output"});
  const Job job = load_job(arguments);
  const std::vector<std::string> logs = arguments.all("--log");
  const Tuning tuning = tune_nccl(job.topology, {.logs = {logs.begin(), logs.end()}, .ranks = job.ranks});
  print_left_out(tuning.left_out, arguments.has("--all"));
  std::ranges::for_each(tuning.warnings, print_warning);
  if (const auto file = arguments.find("--output")) {
    write_file(*file, [&](std::ostream& out) { out << nccl_tuner_table(tuning); });
  } else if (!tuning.rows.empty() && !arguments.json()) {
    print_note("-o FILE writes the table for the tuner plugin");
  }
  if (!table_is_printed) {
    arguments.json() ? print_result(job.topology, tuning) : print_tuning(tuning);
  }
}

Status run_tune(const Arguments& arguments) {
  arguments.has("--log") ? tune_from_logs(arguments) : write_tuning_script(arguments);
  return Status::done;
}

}  // namespace

Command tune_command() {
  return {.name = "tune",
          .summary = "Measure where another algorithm beats NCCL's default, and write the tuner's table",
          .examples = {"topoplan tune dgx-h100 --nodes 4 --launcher srun -o tune.sh",
                       "topoplan tune dgx-h100 --nodes 4 --log nccl-tuning -o tuner.txt"},
          .parameters = with_topology({
              {.name = "--log",
               .help = "A log of nccl-tests, or a folder of them. Without it, write the script that makes them",
               .value = "PATH",
               .repeatable = true},
              {"--output", "Write the script, or with --log the table, to this file", "FILE", "-o"},
              {"--launcher", "Script: mpirun (Open MPI's; the default) or srun", "NAME"},
              {.name = "--collective",
               .help = "Script: what to measure; by default allreduce, allgather and reducescatter",
               .value = "NAME",
               .repeatable = true},
              {"--size", "Script: the range of sizes; 1KiB..8GiB by default", "RANGE"},
              {"--repeats", "Script: how many times to run each choice; 5 by default", "N"},
          }),
          .run = run_tune};
}

}  // namespace topoplan::cli
