#include "cli/doctor_log.hpp"

#include <algorithm>
#include <set>

#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "read/logs/edited.hpp"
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

Parameter log_collective_parameter() { return {"--collective", "The log's collective, where it fits several", "NAME"}; }

std::vector<BenchmarkRun> logged_runs(const Arguments& arguments) {
  if (!arguments.has("--log")) {
    return {};
  }
  if (arguments.text("--log") == "-" && arguments.text("TOPOLOGY") == "-") {
    throw Error("the topology and --log cannot both be standard input");
  }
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
    Topology quiet = read::logs::with_links(topology, [](Link& /*link*/) {});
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
  std::vector<CheckedRun> checked;
  std::set<std::string> noted;
  for (BenchmarkRun& run : runs) {
    LogDiagnosis diagnosis = diagnose_log(job.topology, run, request);
    for (const std::string& note : diagnosis.notes) {
      if (noted.insert(note).second) {
        print_note(note);
      }
    }
    for (Finding finding : diagnosis.findings) {
      finding.message += runs.size() > 1 ? fmt::format(" (the run from line {})", run.line) : "";
      findings.push_back(std::move(finding));
    }
    checked.push_back({std::move(run), std::move(diagnosis)});
  }
  if (request.network_bandwidth && !checked.empty() &&
      std::ranges::all_of(checked, [](const CheckedRun& each) { return each.diagnosis.hosts < 2; })) {
    print_note("--network-bandwidth does not bear on a log of one host");
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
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

void print_runs(const std::vector<CheckedRun>& runs) {
  for (const CheckedRun& checked : runs) {
    const auto& [run, diagnosis] = checked;
    if (run.rows.empty()) {
      continue;
    }
    print_line("{} on {} device{} of {} host{}, from line {}",
               diagnosis.collective ? to_string(*diagnosis.collective) : "a benchmark", diagnosis.ranks,
               diagnosis.ranks == 1 ? "" : "s", diagnosis.hosts, diagnosis.hosts == 1 ? "" : "s", run.line);
    print_line("{:>11}{:>11}{:>12}{}", "size", "time", "busbw GB/s",
               diagnosis.predictions.empty() ? "" : "   predicted  busbw GB/s  speed");
    for (std::size_t place = 0; place < run.rows.size(); ++place) {
      const BenchmarkRow& row = run.rows[place];
      std::string line = fmt::format("{:>11}{:>11}{:>12.2f}", to_string(row.size), to_string(row.time),
                                     row.busbw.bytes_per_second() / 1e9);
      if (const Prediction* predicted = prediction_for(checked, place)) {
        line += fmt::format("{:>12}{:>12.2f}{:>6.0f}%", to_string(predicted->time),
                            predicted->busbw.bytes_per_second() / 1e9,
                            100 * predicted->time.seconds() / row.time.seconds());
      }
      print_line(line + (row.wrong ? "  wrong values" : ""));
    }
    print_line();
  }
}

}  // namespace topoplan::cli
