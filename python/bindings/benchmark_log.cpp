#include "topoplan/benchmark_log.hpp"

#include <array>

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

constexpr auto level_names = std::to_array<std::string_view>({"info", "warning", "failure"});

BenchmarkRow row_in(const Input& input) {
  BenchmarkRow row;
  input["size"].into(row.size);
  input["seconds"].into(row.time);
  input["busbw"].into(row.busbw);
  input["in_place_seconds"].into(row.in_place_time);
  input["wrong"].into(row.wrong);
  input["line"].into(row.line);
  return row;
}

Output row_output(const BenchmarkRow& row) {
  return record("BenchmarkRow", {{"size", row.size},
                                 {"seconds", row.time},
                                 {"busbw", row.busbw},
                                 {"in_place_seconds", row.in_place_time},
                                 {"wrong", row.wrong},
                                 {"line", row.line}});
}

BenchmarkRank benchmark_rank_in(const Input& input) {
  return {input["host"].as<std::string>(), input["device"].as<int>(), input["bus_id"].as<std::string>(),
          input["model"].as<std::string>()};
}

Output benchmark_rank_output(const BenchmarkRank& rank) {
  return record("BenchmarkRank",
                {{"host", rank.host}, {"device", rank.device}, {"bus_id", rank.bus_id}, {"model", rank.model}});
}

LogMessage message_in(const Input& input) {
  return {LogMessage::Level(input["level"].one_of(level_names)), input["host"].as<std::string>(),
          input["text"].as<std::string>(), input["line"].as<std::size_t>()};
}

Output message_output(const LogMessage& message) {
  return record("LogMessage", {{"level", level_names.at(static_cast<std::size_t>(message.level))},
                               {"host", message.host},
                               {"text", message.text},
                               {"line", message.line}});
}

Output run_output(const BenchmarkRun& run) {
  return record("BenchmarkRun", {{"line", run.line},
                                 {"collectives", run.collectives},
                                 {"ranks", list_of(run.ranks, benchmark_rank_output)},
                                 {"fewest_ranks", run.fewest_ranks},
                                 {"most_ranks", run.most_ranks == SIZE_MAX ? std::nullopt : Output(run.most_ranks)},
                                 {"ranks_are_cores", run.ranks_are_cores},
                                 {"launch", run.launch},
                                 {"rows", list_of(run.rows, row_output)},
                                 {"messages", list_of(run.messages, message_output)},
                                 {"failed_validation", run.failed_validation},
                                 {"cut_short", run.cut_short},
                                 {"lone_hosts", run.lone_hosts}});
}

Output call_parse_benchmark_log(const Input& in) {
  const auto text = in["text"].text_or_bytes();
  return list_of(without_gil([&] { return parse_benchmark_log(text); }), run_output);
}

Output call_load_benchmark_log(const Input& in) {
  const std::string file = in["file"].as<std::filesystem::path>();
  return list_of(without_gil([&] { return load_benchmark_log(file); }), run_output);
}

Output call_diagnose_log(const Input& in) {
  const Snapshot topology(in["topology"]);
  const BenchmarkRun run = benchmark_run_in(in["run"]);
  const LogRequest request{.ranks = topology.ranks(in["ranks"]),
                           .collective = in["collective"].as<std::optional<Collective>>(),
                           .network_bandwidth = in["network_bandwidth"].as<std::optional<Bandwidth>>()};
  const LogDiagnosis found = without_gil([&] { return diagnose_log(*topology, run, request); });
  return record("LogDiagnosis", {{"collective", found.collective},
                                 {"ranks", found.ranks},
                                 {"hosts", found.hosts},
                                 {"predictions", list_of(found.predictions, prediction_output)},
                                 {"notes", found.notes},
                                 {"findings", findings_output(topology, found.findings)}});
}

}  // namespace

BenchmarkRun benchmark_run_in(const Input& input) {
  input.require_instance("BenchmarkRun");
  BenchmarkRun run{.ranks = input["ranks"].each(benchmark_rank_in),
                   .most_ranks = input["most_ranks"].as<std::optional<std::size_t>>().value_or(SIZE_MAX),
                   .rows = input["rows"].each(row_in),
                   .messages = input["messages"].each(message_in)};
  input["line"].into(run.line);
  input["collectives"].into(run.collectives);
  input["fewest_ranks"].into(run.fewest_ranks);
  input["ranks_are_cores"].into(run.ranks_are_cores);
  input["launch"].into(run.launch);
  input["failed_validation"].into(run.failed_validation);
  input["cut_short"].into(run.cut_short);
  input["lone_hosts"].into(run.lone_hosts);
  if (run.fewest_ranks == 0 || run.fewest_ranks > run.most_ranks) {
    input["fewest_ranks"].refuse_value("from 1 to most_ranks");
  }
  return run;
}

void bind_benchmark_log(nb::module_& module) {
  define(module, {{"parse_benchmark_log", call_parse_benchmark_log},
                  {"load_benchmark_log", call_load_benchmark_log},
                  {"diagnose_log", call_diagnose_log}});
}

}  // namespace topoplan::python
