#include "topoplan/select.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

enum class Runtime : std::uint8_t { mscclpp, nccl };

Runtime parse_runtime(std::string_view text) {
  const std::string name = words::lower(text);
  if (name == "mscclpp" || name == "msccl++") {
    return Runtime::mscclpp;
  }
  if (name == "nccl" || name == "rccl") {
    return Runtime::nccl;
  }
  throw Error(fmt::format("'{}' is neither mscclpp nor nccl", text));
}

GpuVendor parse_vendor(std::string_view text) {
  const std::string name = words::lower(text);
  if (name != "nvidia" && name != "amd") {
    throw Error(fmt::format("'{}' is neither nvidia nor amd", text));
  }
  return name == "amd" ? GpuVendor::amd : GpuVendor::nvidia;
}

/// "9.0" or "9", or as compilers write it, "90" or "sm_90a". A bare number from 30 up is the latter.
int parse_compute_capability(std::string_view text) {
  const std::string small = words::lower(text);
  std::string_view digits = small;
  for (const std::string_view prefix : {"sm", "_"}) {
    digits.remove_prefix(digits.starts_with(prefix) ? prefix.size() : 0);
  }
  digits.remove_suffix(digits.ends_with('a') || digits.ends_with('f') ? 1 : 0);
  const auto parts = words::split(digits, '.');
  const auto major = words::whole_number(parts.front());
  const auto minor = words::whole_number(parts.size() > 1 ? parts[1] : "0");
  const bool joined = parts.size() == 1 && major >= 30U;
  if (parts.size() > 2 || !major || !minor || *major == 0 || *major >= (joined ? 300U : 30U) || *minor > 9) {
    throw Error(fmt::format("'{}' is not a compute capability, such as 9.0", text));
  }
  return static_cast<int>(joined ? *major : *major * 10 + *minor);
}

std::vector<Parameter> mscclpp_only_options() {
  return {
      {"--plans", "MSCCL++: a folder of execution plans, which come first", "DIR"},
      {"--compute-capability", "MSCCL++: in place of the topology's, such as 9.0", "X.Y"},
      {"--vendor", "MSCCL++: nvidia or amd, in place of the topology's", "NAME"},
      {"--nvls", "MSCCL++: the hardware has NVLS, whatever the topology says"},
      {"--symmetric-memory", "MSCCL++: symmetric memory is on"},
      {"--cumem", "MSCCL++: the buffers are mapped by cuMemMap"},
      {"--capture", "MSCCL++: the call is inside a graph capture"},
      {"--in-place", "MSCCL++: the input lies in the output"},
      {"--nccl-fallback", "MSCCL++: NCCL is there to fall back on"},
      {"--fp8-nvls", "MSCCL++: the build has the architecture-specific FP8 instructions"},
  };
}

Selection mscclpp_selection(const Arguments& arguments, const Job& job, const CollectiveCall& call) {
  MscclppSetup setup = mscclpp_setup(job.topology, job.ranks);
  setup.vendor = arguments.find("--vendor", parse_vendor).value_or(setup.vendor);
  setup.compute_capability =
      arguments.find("--compute-capability", parse_compute_capability).value_or(setup.compute_capability);
  setup.nvls = (setup.nvls || arguments.has("--nvls")) && !arguments.has("--no-nvls");
  setup.symmetric_memory = arguments.has("--symmetric-memory");
  setup.nccl_fallback = arguments.has("--nccl-fallback");
  setup.fp8_nvls = arguments.has("--fp8-nvls");
  setup.plans = arguments.find("--plans", load_execution_plans).value_or(setup.plans);
  Selection selection = explain_mscclpp(job.topology, job.ranks, setup, call);
  if (arguments.has("--plans") && setup.plans.empty()) {
    selection.warnings.push_back(fmt::format("'{}' holds no execution plans", arguments.text("--plans")));
  }
  return selection;
}

Selection nccl_selection(const Arguments& arguments, const Job& job, const CollectiveCall& call) {
  Selection selection = explain_nccl(Predictor(job.topology, job.ranks), call, !arguments.has("--no-nvls"));
  for (const Parameter& parameter : mscclpp_only_options()) {
    if (arguments.has(parameter.name)) {
      selection.warnings.push_back(parameter.name + " has no effect with --runtime nccl");
    }
  }
  return selection;
}

void print_selection(const Selection& selection) {
  print_line("algorithm       {}", selection.algorithm.value_or("none"));
  if (!selection.ranking.empty()) {
    print_line("protocol        {}", to_string(selection.ranking.front().protocol));
  }
  print_line("reason          {}", selection.reason);
  if (const auto& advice = selection.recommendation) {
    print_line("recommendation  {}: {}", advice->strategy, advice->reason);
    print_line("plan            {} ({}), {} at nominal rates", advice->algorithm, advice->description,
               to_string(advice->time));
  }
  for (std::size_t place = 1; place < selection.ranking.size(); ++place) {
    const NcclChoice& other = selection.ranking[place];
    print_line("{:<16}{:<9} {:<7} {}", place == 1 ? "others" : "", to_string(other.algorithm),
               to_string(other.protocol), to_string(other.time));
  }
}

Status run_select(const Arguments& arguments) {
  const auto runtime = arguments.find("--runtime", parse_runtime);
  if (!runtime) {
    throw Error("--runtime is needed: mscclpp or nccl");
  }
  if (arguments.has("--nvls") && arguments.has("--no-nvls")) {
    throw Error("--nvls and --no-nvls contradict each other");
  }
  const CollectiveCall call{.collective = parse_collective(arguments.text("COLLECTIVE")),
                            .size = *arguments.find("SIZE", parse_bytes),
                            .type = arguments.find("--dtype", parse_data_type).value_or(CollectiveCall().type),
                            .in_place = arguments.has("--in-place"),
                            .cumem = arguments.has("--cumem"),
                            .capture = arguments.has("--capture")};
  const Job job = load_job(arguments);
  Selection selection =
      runtime == Runtime::mscclpp ? mscclpp_selection(arguments, job, call) : nccl_selection(arguments, job, call);
  for (const std::string& warning : selection.warnings) {
    print_warning(warning);
  }
  selection.warnings.insert(selection.warnings.begin(), job.topology.warnings().begin(), job.topology.warnings().end());
  arguments.json() ? print_result(job.topology, selection) : print_selection(selection);
  return Status::done;
}

}  // namespace

Command select_command() {
  std::vector<Parameter> parameters = mscclpp_only_options();
  parameters.insert(parameters.begin(),
                    {
                        {"COLLECTIVE", "allreduce, allgather, reducescatter, broadcast, reduce or alltoall"},
                        {"SIZE", "The larger of one rank's input and output, such as 1GiB"},
                        {"--runtime", "mscclpp for what it would run, or nccl for what should be fastest", "NAME"},
                        {"--dtype", "The data type, such as bfloat16 or float8_e4m3fn (default float16)", "TYPE"},
                        {"--no-nvls", "Take NVLS to be absent or switched off"},
                    });
  return {.name = "select",
          .summary = "Say which algorithm MSCCL++ or NCCL should run, and why",
          .examples = {"topoplan select dgx-h100 allreduce 64MiB --runtime mscclpp --symmetric-memory --cumem",
                       "topoplan select dgx-h100 allreduce 1MiB --nodes 4 --runtime nccl"},
          .parameters = with_topology(parameters),
          .run = run_select};
}

}  // namespace topoplan::cli
