#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "base/files.hpp"
#include "cli/commands.hpp"
#include "cli/mscclpp_export.hpp"
#include "cli/output.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/io.hpp"
#include "topoplan/picture.hpp"
#include "topoplan/select.hpp"

namespace topoplan::cli {
namespace {

struct ExportFormat {
  std::string name;
  std::string summary;
  std::vector<Parameter> parameters;  ///< Beyond the topology's. Formats may share one by listing the same name.
  std::string (*text)(const Arguments&);
};

std::string json_text(const Arguments& arguments) { return to_json(load_topology(arguments)); }

std::string nccl_tuner_text(const Arguments& arguments) {
  const Job job = load_job(arguments);
  const Predictor predictor(job.topology, job.ranks);
  std::ranges::for_each(predictor.warnings(), print_note);
  print_note("this table rests on predictions and seldom changes NCCL's choice; `topoplan tune` measures one");
  return nccl_tuner_table(predictor);
}

std::string with_warnings(const Configuration& file) {
  std::ranges::for_each(file.warnings, print_warning);
  return file.text;
}

template <Configuration (*Write)(const Topology&)>
std::string configuration_text(const Arguments& arguments) {
  return with_warnings(Write(load_topology(arguments)));
}

std::string nccl_env_text(const Arguments& arguments) {
  const Job job = load_job(arguments);
  return with_warnings(nccl_environment(
      job.topology, {.ranks = job.ranks, .topology_file = arguments.find("--topo-file").value_or("")}));
}

std::vector<Parameter> picture_parameters() {
  return {{"--bottleneck", "svg, dot: mark the links that limit this collective, such as allreduce", "C"}};
}

template <std::string (*Draw)(const Topology&, const PictureOptions&)>
std::string picture_text(const Arguments& arguments) {
  const std::optional<Collective> collective = arguments.find("--bottleneck", parse_collective);
  const Job job = load_job(arguments);
  PictureOptions options{.ranks = job.ranks};
  if (collective) {
    options.bottleneck = plan(job.topology, {.collective = *collective, .size = 1_GiB, .ranks = job.ranks}).bottleneck;
  }
  return Draw(job.topology, options);
}

/// The first is the default.
std::vector<ExportFormat> export_formats() {
  return {
      {"json", "a topology file to edit and read back", {}, json_text},
      {"svg", "a picture of the machine", picture_parameters(), picture_text<to_svg>},
      {"dot", "the same as a Graphviz graph", picture_parameters(), picture_text<to_dot>},
      {"nccl-tuner", "a predicted table for libnccl-tuner-topoplan.so; `tune` measures one", {}, nccl_tuner_text},
      {"mscclpp", "a collective on one host, as an MSCCL++ execution plan", mscclpp_parameters(), mscclpp_text},
      {"nccl-topo", "an NCCL_TOPO_FILE", {}, configuration_text<nccl_topology>},
      {"nccl-env",
       "a shell script of the NCCL variables worth setting",
       {{"--topo-file", "For nccl-env: the path to set as NCCL_TOPO_FILE", "PATH"}},
       nccl_env_text},
      {"slurm", "a topology.conf of the network's switches", {}, configuration_text<slurm_topology>},
      {"slurm-block", "a topology.conf of the NVLink domains", {}, configuration_text<slurm_blocks>},
  };
}

bool lists_parameter(const std::vector<Parameter>& parameters, const std::string& name) {
  return std::ranges::find(parameters, name, &Parameter::name) != parameters.end();
}

/// Those of all formats, each once.
std::vector<Parameter> format_parameters() {
  std::vector<Parameter> all;
  for (const ExportFormat& format : export_formats()) {
    for (const Parameter& parameter : format.parameters) {
      if (!lists_parameter(all, parameter.name)) {
        all.push_back(parameter);
      }
    }
  }
  return all;
}

ExportFormat format_named(const std::string& name) {
  std::vector<std::string> names;
  for (const ExportFormat& format : export_formats()) {
    if (format.name == name) {
      return format;
    }
    names.push_back(format.name);
  }
  throw Error(fmt::format("unknown format '{}'; choose {}", name, fmt::join(names, ", ")));
}

Status run_export(const Arguments& arguments) {
  const ExportFormat format = arguments.find("--format", format_named).value_or(export_formats().front());
  for (const Parameter& parameter : format_parameters()) {
    if (arguments.has(parameter.name) && !lists_parameter(format.parameters, parameter.name)) {
      throw Error(fmt::format("{} does not go with --format {}", parameter.name, format.name));
    }
  }
  const std::string text = format.text(arguments);
  write_file(arguments.find("--output").value_or("-"), [&](std::ostream& out) { out << text; });
  return Status::done;
}

}  // namespace

Command export_command() {
  std::string choices = "What to write; json by default";
  for (const ExportFormat& format : export_formats()) {
    choices += fmt::format("\n  {}: {}", format.name, format.summary);
  }
  std::vector<Parameter> parameters = format_parameters();
  parameters.insert(parameters.begin(), {{"--format", choices, "FORMAT"},
                                         {"--output", "Write to this file instead of standard output", "FILE", "-o"}});
  return {.name = "export",
          .summary = "Write a topology, or settings for it, as a file for another program",
          .examples = {"topoplan export dgx-h100 --nodes 4 --format json -o cluster.json",
                       "topoplan export local --format svg --bottleneck allreduce -o machine.svg"},
          .parameters = with_topology(parameters),
          .run = run_export};
}

}  // namespace topoplan::cli
