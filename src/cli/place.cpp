#include "topoplan/place.hpp"

#include <array>
#include <ostream>

#include "base/files.hpp"
#include "base/protected_inputs.hpp"
#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/place_report.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "read/formats/traffic_csv.hpp"
#include "topoplan/launch.hpp"
#include "topoplan/parallel.hpp"

namespace topoplan::cli {
namespace {

struct ModelOption {
  const char* name;
  const char* help;
  std::uint32_t ModelShape::*member;
};
constexpr std::array<ModelOption, 5> model_options{{
    {"--layers", "the model's layers", &ModelShape::layers},
    {"--hidden", "its hidden size", &ModelShape::hidden},
    {"--sequence", "the tokens in a sequence", &ModelShape::sequence},
    {"--batch", "the sequences of one replica in a step", &ModelShape::batch},
    {"--top-k", "the experts that a token visits", &ModelShape::top_k},
}};

struct FileOption {
  const char* name;
  const char* help;
  std::string (Launch::*text)() const;
};
constexpr std::array<FileOption, 3> file_options{{
    {"--rankfile", "Write an Open MPI rank file", &Launch::rank_file},
    {"--hostfile", "Write a Slurm host file, for srun --distribution=arbitrary", &Launch::slurm_host_file},
    {"--env", "Write a shell script that sets each rank's devices, NIC and cores", &Launch::environment_script},
}};

struct Workload {
  std::vector<Traffic> traffic;
  std::optional<std::uint32_t> tasks;
};

std::uint64_t parse_whole(std::string_view text) {
  if (const auto number = words::whole_number(text)) {
    return *number;
  }
  throw Error(fmt::format("'{}' is not a whole number below 2^64", text));
}

std::uint32_t parse_positive(std::string_view text) {
  if (const int count = parse_count(text); count > 0) {
    return count;
  }
  throw Error("it must be at least 1");
}

PlaceObjective parse_objective(std::string_view text) {
  return is_second_of(text, "cost", "congestion") ? PlaceObjective::congestion : PlaceObjective::cost;
}

std::uint32_t task_in(const std::string& cell, std::size_t line, std::optional<std::uint32_t> tasks,
                      std::size_t devices) {
  const auto task = words::whole_number(cell);
  if (!task) {
    throw Error(fmt::format("line {}: '{}' is not a task's number, counting from 0", line, cell));
  }
  if (tasks && *task >= *tasks) {
    throw Error(fmt::format("line {}: --tasks {} has no task {}, counting from 0", line, *tasks, *task));
  }
  if (*task >= devices) {
    throw Error(
        fmt::format("line {}: task {}, counting from 0, makes more tasks than the {} devices", line, *task, devices));
  }
  return static_cast<std::uint32_t>(*task);
}

Workload workload_from_file(const Arguments& arguments, std::size_t devices) {
  const std::string& path = arguments.text("--traffic");
  Workload workload{.traffic = {}, .tasks = arguments.find("--tasks", parse_positive)};
  const std::string text = read_file(path);
  try {
    for (const read::TrafficRow& row : read::read_traffic_csv(text)) {
      workload.traffic.push_back({task_in(row.from, row.line, workload.tasks, devices),
                                  task_in(row.to, row.line, workload.tasks, devices), row.bytes});
    }
    if (workload.traffic.empty() && !workload.tasks) {
      throw Error("it has no rows of traffic");
    }
  } catch (const Error& error) {
    throw Error(fmt::format("{}: {}", input_name(path), error.what()));
  }
  return workload;
}

Workload workload_from_model(const Arguments& arguments, std::size_t devices) {
  const Parallelism parallelism = arguments.find("--parallel", parse_parallelism).value();
  const std::uint32_t ranks = rank_count(parallelism);
  if (arguments.find("--tasks", parse_positive).value_or(ranks) != ranks) {
    throw Error(fmt::format("--tasks differs from the {} ranks of --parallel", ranks));
  }
  if (ranks > devices) {
    throw Error(fmt::format("--parallel makes {} tasks, more than the {} devices", ranks, devices));
  }
  ModelShape model;
  for (const ModelOption& option : model_options) {
    model.*option.member = arguments.find(option.name, parse_positive).value_or(model.*option.member);
  }
  return {training_traffic(parallelism, model), ranks};
}

void check_options(const Arguments& arguments) {
  if (arguments.has("--traffic") == arguments.has("--parallel")) {
    throw Error("give either --traffic FILE or --parallel, such as --parallel tp=8,pp=4,dp=16");
  }
  check_one_standard_input(arguments, "--traffic");
  for (const ModelOption& option : model_options) {
    if (arguments.has(option.name) && !arguments.has("--parallel")) {
      throw Error(fmt::format("{} goes with --parallel, not with --traffic", option.name));
    }
  }
}

/// Writes none unless all can be made.
void write_files(const Arguments& arguments, const Launch& launch) {
  std::map<std::string, std::string> texts;
  for (const FileOption& option : file_options) {
    if (const auto path = arguments.find(option.name)) {
      check_destination(*path);
      texts[*path] = (launch.*option.text)();
    }
  }
  for (const auto& file : texts) {
    write_file(file.first, [&](std::ostream& out) { out << file.second; });
  }
}

Status run_place(const Arguments& arguments) {
  check_options(arguments);
  const bool prints_file = check_outputs(arguments, {"--rankfile", "--hostfile", "--env"});
  PlaceRequest request{.objective = arguments.find("--objective", parse_objective).value_or(PlaceObjective::cost),
                       .seed = arguments.find("--seed", parse_whole).value_or(0),
                       .steps = arguments.find("--steps", parse_whole)};
  const Job job = load_job(arguments);
  const Workload workload = arguments.has("--traffic") ? workload_from_file(arguments, job.ranks.size())
                                                       : workload_from_model(arguments, job.ranks.size());
  request.devices = job.ranks;
  request.tasks = workload.tasks;
  const Placement placement = place(job.topology, workload.traffic, request);
  const Launch launch(job.topology, placement.devices);
  write_files(arguments, launch);
  if (prints_file) {
    return Status::done;
  }
  if (arguments.json()) {
    print_json([&](JsonWriter& json) {
      json.object([&] {
        write::results::write_fields(json, job.topology, placement);
        write::results::write_fields(json, job.topology, launch);
      });
    });
  } else {
    print_placement(job.topology, placement, launch, request.objective);
  }
  return Status::done;
}

}  // namespace

Command place_command() {
  std::vector<Parameter> parameters{
      {"--traffic", "A table of from, to and bytes, with tasks numbered from 0, or - for standard input", "FILE"},
      {"--tasks", "How many tasks there are, if the last ones have no traffic", "N"},
      {"--parallel", "A training job in place of a table: tp, cp, dp, pp and ep, such as tp=8,pp=4,dp=16", "DEGREES"},
  };
  for (const ModelOption& option : model_options) {
    parameters.push_back(
        {option.name, fmt::format("With --parallel, {} (default {})", option.help, ModelShape().*option.member), "N"});
  }
  parameters.push_back(
      {"--objective",
       "What to minimise: cost (the default), the sum of all flows' times, or congestion, the busiest link's time",
       "NAME"});
  parameters.push_back({"--seed", "The random seed of the search (default 0)", "N"});
  parameters.push_back({"--steps", "How many moves the search may try; by default more for a larger job", "N"});
  for (const FileOption& option : file_options) {
    parameters.push_back({option.name, option.help, "FILE"});
  }
  return {.name = "place",
          .summary = "Assign the ranks of a job to devices, so that heavy traffic takes fast links",
          .examples = {"topoplan place dgx1-v100 --parallel tp=4,dp=2", "topoplan place local --traffic traffic.csv",
                       "topoplan place dgx-h100 --nodes 64 --parallel tp=8,pp=4,dp=16 --hostfile hosts --env ranks.sh"},
          .parameters = with_topology(std::move(parameters)),
          .run = run_place};
}

}  // namespace topoplan::cli
