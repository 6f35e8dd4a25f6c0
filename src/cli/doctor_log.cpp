#include "cli/doctor_log.hpp"

#include <algorithm>

#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "model/edited.hpp"
#include "read/logs/logged_facts.hpp"

namespace topoplan::cli {
namespace {

void write_row(JsonWriter& json, const Topology& topology, const BenchmarkRow& row, const Prediction* predicted) {
  json.object([&] {
    write::results::write_fields(json, topology, row);
    if (predicted != nullptr) {
      json.members({{"predicted_seconds", predicted->time},
                    {"predicted_busbw", predicted->busbw},
                    {"ratio", predicted->time.seconds() / row.time.seconds()}});
    }
  });
}

const Prediction* prediction_for(const CheckedRun& checked, std::size_t row) {
  return checked.diagnosis.predictions.empty() ? nullptr : &checked.diagnosis.predictions[row];
}

}  // namespace

Parameter log_parameter() {
  return {"--log", "Compare the output of nccl-tests, rccl-tests or nccom-test with the prediction", "FILE"};
}

Parameter log_collective_parameter() {
  return {"--collective", "The log's collective, if its table does not say which", "NAME"};
}

std::vector<BenchmarkRun> logged_runs(const Arguments& arguments) {
  if (!arguments.has("--log")) {
    return {};
  }
  check_one_standard_input(arguments, "--log");
  return load_benchmark_log(arguments.text("--log"));
}

Job load_logged_job(const Arguments& arguments, const std::vector<BenchmarkRun>& runs) {
  if (runs.empty()) {
    return load_job(arguments);
  }
  return load_job(arguments, [&](Topology topology) {
    const auto first = std::ranges::find_if(runs, [](const BenchmarkRun& run) { return !run.ranks.empty(); });
    // Runs on several models are each matched by themselves.
    const bool agree = first != runs.end() && std::all_of(first, runs.end(), [&](const BenchmarkRun& run) {
                         return run.ranks.empty() || run.ranks.front().model == first->ranks.front().model;
                       });
    if (std::optional<Topology> named = agree ? read::logs::with_logged_gpu(topology, *first) : std::nullopt) {
      topology = std::move(*named);
    }
    if (!arguments.has("--network-bandwidth")) {
      return topology;
    }
    // The log may ask for the copies that the option applies to.
    Topology quiet = with_links(topology, [](Link& /*link*/) {});
    for (const std::string& warning : topology.warnings()) {
      if (!warning.starts_with("--network-bandwidth has no effect without a fabric")) {
        quiet.warn(warning);
      }
    }
    return quiet;
  });
}

std::vector<CheckedRun> check_log(const Arguments& arguments, const Job& job, std::vector<BenchmarkRun> runs,
                                  std::vector<Finding>& findings) {
  const LogRequest request{.ranks = job.ranks,
                           .collective = arguments.find("--collective", parse_collective),
                           .network_bandwidth = arguments.find("--network-bandwidth", parse_bandwidth)};
  if (runs.empty() && request.collective) {
    throw Error("--collective goes with --log");
  }
  std::vector<std::string> notes;
  std::vector<CheckedRun> checked = check_runs(job.topology, std::move(runs), request, findings, notes);
  std::ranges::for_each(notes, print_note);
  if (request.network_bandwidth && !checked.empty() &&
      std::ranges::all_of(checked, [](const CheckedRun& each) { return each.diagnosis.hosts < 2; })) {
    print_note("--network-bandwidth has no effect on a log of one host");
  }
  return checked;
}

void write_run(JsonWriter& json, const Topology& topology, const CheckedRun& checked) {
  const BenchmarkRun& run = checked.run;
  const auto row = [&](const BenchmarkRow& one) {
    write_row(json, topology, one, prediction_for(checked, &one - run.rows.data()));
  };
  write_result(json, topology, checked.diagnosis,
               {{"line", run.line}, {"lone_hosts", run.lone_hosts}, {"rows", json.each(run.rows, row)}});
}

/// The largest sizes tell most.
void print_runs(const std::vector<CheckedRun>& runs) {
  const std::size_t shown = room_for(runs.size(), 2);
  for (const CheckedRun& checked : std::span(runs).first(shown)) {
    const std::vector<BenchmarkRow>& rows = checked.run.rows;
    Table table{{"size", "time", "busbw (GB/s)"}};
    if (!checked.diagnosis.predictions.empty()) {
      table.back().insert(table.back().end(), {"predicted time", "predicted busbw", "share of it"});
    }
    for (std::size_t place = rows.size() - room_for(rows.size(), 6); place < rows.size(); ++place) {
      const BenchmarkRow& row = rows[place];
      table.push_back(
          {(row.wrong ? "(wrong values) " : "") + to_string(row.size), to_string(row.time), in_gigabytes(row.busbw)});
      if (const Prediction* predicted = prediction_for(checked, place)) {
        table.back().insert(table.back().end(),
                            {to_string(predicted->time), in_gigabytes(predicted->busbw),
                             fmt::format("{:.0f}%", 100 * predicted->time.seconds() / row.time.seconds())});
      }
    }
    if (!rows.empty()) {
      print_line();
      print_line(
          "{}{}", describe(checked),
          table.size() <= rows.size() ? fmt::format("; the last {} of {} rows", table.size() - 1, rows.size()) : "");
      print_table(table, ">", "  ");
    }
  }
  print_rest(runs.size(), shown, "run");
}

}  // namespace topoplan::cli
