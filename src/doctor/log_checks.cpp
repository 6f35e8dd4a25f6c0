// A benchmark's results against the prediction.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "doctor/log_messages.hpp"
#include "formats/messages.hpp"
#include "topology/hardware.hpp"
#include "topoplan/benchmark_log.hpp"

namespace topoplan {
namespace logs {
namespace {

constexpr double least_healthy_share = 0.6;
constexpr Bytes largest_small = 64_KiB;
constexpr Bytes smallest_large = 16_MiB;

struct SizeResult {
  const BenchmarkRow* row;
  const Prediction* predicted;

  /// Of the predicted speed.
  [[nodiscard]] double share() const { return predicted->time.seconds() / row->time.seconds(); }
  [[nodiscard]] bool past_range() const { return row->time > predicted->high; }
  [[nodiscard]] Bandwidth busbw() const { return predicted->busbw * share(); }
  [[nodiscard]] std::string in_words() const {
    return fmt::format("line {}: {} took {} ({} busbw); predicted {} ({})", row->line, to_string(row->size),
                       to_string(row->time), to_string(busbw()), to_string(predicted->time),
                       to_string(predicted->busbw));
  }
};

/// One stray row must not decide.
SizeResult median_of(std::vector<SizeResult> results) {
  std::ranges::sort(results, {}, &SizeResult::share);
  return results[results.size() / 2];
}

class SpeedChecks {
 public:
  /// A run over several types or operations repeats its sizes; the quickest of each counts.
  SpeedChecks(const BenchmarkRun& run, const Predictor& predictor, LogDiagnosis& diagnosis)
      : predictor_(predictor), diagnosis_(diagnosis) {
    for (std::size_t row = 0; row < run.rows.size(); ++row) {
      results_.push_back({&run.rows[row], &diagnosis.predictions[row]});
    }
    std::ranges::sort(results_, {},
                      [](const SizeResult& result) { return std::pair(result.row->size, result.row->time); });
    const auto same_size = [](const SizeResult& a, const SizeResult& b) { return a.row->size == b.row->size; };
    results_.erase(std::unique(results_.begin(), results_.end(), same_size), results_.end());
  }

  void run() {
    const bool all_slow = check_large();
    check_small();
    if (!all_slow) {
      check_dips();
    }
  }

 private:
  /// The three largest sizes, if bandwidth and not latency decides their time.
  [[nodiscard]] std::vector<SizeResult> large_results() const {
    const double floor = predictor_.predict(*diagnosis_.collective, 1_KiB).time.seconds();
    std::vector<SizeResult> large;
    for (auto result = results_.rbegin(); result != results_.rend() && large.size() < 3; ++result) {
      if (result->row->size >= smallest_large && result->predicted->time.seconds() >= 3 * floor) {
        large.push_back(*result);
      }
    }
    return large;
  }

  bool check_large() {
    const std::vector<SizeResult> large = large_results();
    if (large.empty()) {
      diagnosis_.notes.emplace_back("no message is large enough to judge the bandwidth by; run with -e 1G or more");
      return false;
    }
    const SizeResult typical = median_of(large);
    const double percent = 100 * typical.share();
    if (typical.share() > 1 / least_healthy_share && typical.row->time < typical.predicted->low) {
      diagnosis_.findings.push_back(
          {.check = "faster-than-predicted",
           .message = fmt::format("large messages run at {:.0f}% of the prediction", percent),
           .evidence = typical.in_words(),
           .cost = "the topology seems to understate the machine, so a fault could go unseen",
           .fix = "check the topology's warnings, and --gpu, --pcie-gen and --network-bandwidth"});
    }
    if (typical.share() >= least_healthy_share) {
      return false;
    }
    // For hardware that the model was not fitted on, only what is past its wide range is surely broken.
    diagnosis_.findings.push_back(
        {.severity = predictor_.fitted() || typical.past_range() ? Severity::fault : Severity::warning,
         .check = "slow-large-messages",
         .message = fmt::format("large messages run at {:.0f}% of the prediction", std::min(percent, 59.0)),
         .evidence = typical.in_words(),
         .cost = fmt::format("each takes {:.1f} times as long", 1 / typical.share()),
         .fix = diagnosis_.hosts > 1
                    ? "run with NCCL_DEBUG=INFO to see the transport and NICs; check GPUDirect RDMA, ACS on the PCIe "
                      "bridges above the NICs (`topoplan doctor local`), and each pair of hosts; if the NICs are "
                      "slower than the topology says, give --network-bandwidth"
                    : "run with NCCL_DEBUG=INFO to see its settings and transport; check the links and ACS with "
                      "`topoplan doctor local`"});
    return true;
  }

  void check_small() {
    std::vector<SizeResult> small;
    std::ranges::copy_if(results_, std::back_inserter(small),
                         [](const SizeResult& result) { return result.row->size <= largest_small; });
    if (small.empty()) {
      return;
    }
    if (const SizeResult typical = median_of(small); typical.past_range() && typical.share() < least_healthy_share) {
      diagnosis_.findings.push_back(
          {.check = "slow-small-messages",
           .message = fmt::format("small messages take {:.1f} times the predicted time", 1 / typical.share()),
           .evidence = typical.in_words(),
           .cost = fmt::format("{} more for each collective",
                               to_string(Duration(typical.row->time.seconds() - typical.predicted->time.seconds()))),
           .fix = diagnosis_.hosts > 1 ? "bind each rank to cores near its GPU; check CPU power saving, and that the "
                                         "network plugin has GDRCopy"
                                       : "run a process for each GPU, bound to cores near it; check CPU power saving"});
    }
  }

  /// A size that is far below the prediction, or slower than a larger one.
  void check_dips() {
    std::vector<SizeResult> dips;
    Duration quickest_larger = results_.back().row->time;
    for (std::size_t left = results_.size(); left > 0; --left) {
      const SizeResult& result = results_[left - 1];
      const bool below = result.share() < 0.5 && result.past_range();
      if (result.row->size > largest_small && (below || result.row->time.seconds() > 1.5 * quickest_larger.seconds())) {
        dips.push_back(result);
      }
      quickest_larger = std::min(quickest_larger, result.row->time);
    }
    if (dips.empty()) {
      return;
    }
    const SizeResult worst = std::ranges::min(dips, {}, &SizeResult::share);
    diagnosis_.findings.push_back(
        {.check = "bandwidth-dip",
         .message = dips.size() == 1 ? fmt::format("the bandwidth dips at {}", to_string(worst.row->size))
                                     : fmt::format("the bandwidth dips at {} sizes from {} to {}", dips.size(),
                                                   to_string(dips.back().row->size), to_string(dips.front().row->size)),
         .evidence = worst.in_words(),
         .cost = fmt::format("up to {:.1f} times the predicted time at such sizes", 1 / worst.share()),
         .fix = "repeat the run to rule out other traffic; if it stays, NCCL changes algorithm badly there: compare "
                "NCCL_ALGO and NCCL_PROTO settings, or use `topoplan export --format nccl-tuner`"});
  }

  const Predictor& predictor_;
  LogDiagnosis& diagnosis_;
  std::vector<SizeResult> results_;
};

void check_values(const BenchmarkRun& run, std::vector<Finding>& findings) {
  const auto first = std::ranges::find(run.rows, true, &BenchmarkRow::wrong);
  if (first != run.rows.end() || run.failed_validation) {
    findings.push_back(
        {.severity = Severity::fault,
         .check = "wrong-values",
         .message = "the benchmark found wrong values in its results",
         .evidence = first == run.rows.end()
                         ? "its summary says FAILED"
                         : fmt::format("line {}: at {} (rows with errors: {})", first->line, to_string(first->size),
                                       std::ranges::count(run.rows, true, &BenchmarkRow::wrong)),
         .cost = "jobs on these devices can get corrupt data with no error",
         .fix = "repeat on halves of the hosts to find the one at fault; check for Xid and ECC errors, and "
                "the versions of NCCL and its network plugin"});
  }
}

/// nccom-test has no such columns.
void check_in_place_columns(const BenchmarkRun& run, std::vector<Finding>& findings) {
  const auto first = std::ranges::find_if(run.rows, [](const BenchmarkRow& row) { return !row.in_place_time; });
  if (first != run.rows.end() && !run.ranks_are_cores && !(run.cut_short && &*first == &run.rows.back())) {
    findings.push_back({.check = "rows-cut-short",
                        .message = "rows of the log lack their second set of results",
                        .evidence = fmt::format("line {} is the first", first->line),
                        .cost = "wrong values in those columns go unseen",
                        .fix = "if its lines were wrapped or cut, give the log as it was written"});
  }
}

void check_completeness(const BenchmarkRun& run, std::vector<Finding>& findings) {
  if (run.cut_short && std::ranges::count(run.messages, LogMessage::Level::failure, &LogMessage::level) == 0) {
    findings.push_back({.check = "run-cut-short",
                        .message = "the log ends before the benchmark's summary",
                        .evidence = run.rows.empty()
                                        ? "it has no results"
                                        : fmt::format("line {}: the last result is for {}", run.rows.back().line,
                                                      to_string(run.rows.back().size)),
                        .cost = "the later sizes are not checked, and the run may have hung",
                        .fix = "give the whole log; for a hang, check ACS with `topoplan doctor local`"});
  }
}

void check_model(const BenchmarkRun& run, const LogJob& job, std::vector<Finding>& findings) {
  const auto logged = hardware::find_gpu_model(run.ranks.empty() ? "" : run.ranks.front().model);
  const auto described = hardware::find_gpu_model(job.topology().nodes()[job.ranks.front()].name);
  if (logged && described && logged->name != described->name) {
    findings.push_back(
        {.check = "other-hardware",
         .message = fmt::format("the log ran on the {}, but the topology has the {}", logged->name, described->name),
         .evidence = fmt::format("rank 0 is '{}'", excerpt(run.ranks.front().model)),
         .cost = "the prediction is for another machine",
         .fix = "give the topology of the machine that ran the benchmark, or --gpu"});
  }
}

std::optional<Collective> collective_of(const BenchmarkRun& run, std::optional<Collective> given) {
  std::vector<std::string_view> names;
  for (const Collective each : run.collectives) {
    names.push_back(to_string(each));
  }
  if (run.collectives.size() <= 1) {
    return run.collectives.empty() ? std::nullopt : std::optional(run.collectives.front());
  }
  if (!given || std::ranges::count(run.collectives, *given) == 0) {
    throw Error(fmt::format("the table is that of {}; say which with --collective", fmt::join(names, " or ")));
  }
  return given;
}

/// A forced algorithm is a choice and no fault, so the run is held against what that algorithm should give.
PredictOptions options_for(const BenchmarkRun& run, const Predictor& predictor, LogDiagnosis& diagnosis) {
  const PredictOptions forced = settings_of(run);
  if (!forced.algorithm && !forced.protocol) {
    return forced;
  }
  const bool offered = predictor
                           .time(*diagnosis.collective, 1_KiB, forced.algorithm.value_or(NcclAlgorithm::ring),
                                 forced.protocol.value_or(NcclProtocol::simple))
                           .has_value();
  if (!offered) {
    return {.launch = run.launch};
  }
  diagnosis.notes.push_back(fmt::format("the log's environment forces {}{}{}, so the prediction is for that",
                                        forced.algorithm ? to_string(*forced.algorithm) : "",
                                        forced.algorithm && forced.protocol ? " with " : "",
                                        forced.protocol ? to_string(*forced.protocol) : ""));
  return forced;
}

void compare_speed(const BenchmarkRun& run, const LogJob& job, LogDiagnosis& diagnosis) {
  if (run.rows.empty()) {
    diagnosis.notes.emplace_back("the run has no results to compare");
  } else if (!diagnosis.collective) {
    diagnosis.notes.emplace_back("there is no prediction for sendrecv, scatter, gather, alltoallv or hypercube");
  } else if (job.ranks.size() < 2) {
    diagnosis.notes.emplace_back("the run used one device, so it says nothing of the links");
  } else {
    const Predictor predictor(job.topology(), job.ranks);
    const PredictOptions options = options_for(run, predictor, diagnosis);
    for (const BenchmarkRow& row : run.rows) {
      diagnosis.predictions.push_back(predictor.predict(*diagnosis.collective, row.size, options));
    }
    std::ranges::copy(predictor.warnings(), std::back_inserter(diagnosis.notes));
    SpeedChecks(run, predictor, diagnosis).run();
  }
}

}  // namespace
}  // namespace logs

LogDiagnosis diagnose_log(const Topology& topology, const BenchmarkRun& run, const LogRequest& request) {
  try {
    const logs::LogJob job =
        logs::match_job(topology, request.ranks.empty() ? topology.default_ranks() : request.ranks, run);
    LogDiagnosis diagnosis{.collective = logs::collective_of(run, request.collective),
                           .ranks = job.ranks.size(),
                           .hosts = job.hosts,
                           .notes = job.notes};
    if (request.collective && diagnosis.collective && diagnosis.collective != request.collective) {
      diagnosis.notes.push_back(
          fmt::format("the log shows this run to be {}, whatever --collective says", to_string(*diagnosis.collective)));
    }
    logs::check_values(run, diagnosis.findings);
    logs::check_model(run, job, diagnosis.findings);
    logs::compare_speed(run, job, diagnosis);
    std::ranges::move(logs::findings_in_messages(run, job), std::back_inserter(diagnosis.findings));
    logs::check_in_place_columns(run, diagnosis.findings);
    logs::check_completeness(run, diagnosis.findings);
    std::ranges::stable_sort(diagnosis.findings, {}, &Finding::severity);
    return diagnosis;
  } catch (const Error& error) {
    throw Error(fmt::format("the run from line {}: {}", run.line, error.what()));
  }
}

}  // namespace topoplan
