#include "topoplan/select.hpp"

#include <fmt/format.h>

#include <functional>
#include <set>

#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

enum class Runtime : std::uint8_t { mscclpp, nccl };

Runtime parse_runtime(std::string_view text) {
  const std::string name = words::lower(text);
  const bool nccl = name == "rccl" || (name != "msccl++" && is_second_of(text, "mscclpp", "nccl"));
  return nccl ? Runtime::nccl : Runtime::mscclpp;
}

GpuVendor parse_vendor(std::string_view text) {
  return is_second_of(text, "nvidia", "amd") ? GpuVendor::amd : GpuVendor::nvidia;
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
      {"--plans", "MSCCL++: a folder of execution plans, which it prefers to its built-in algorithms", "DIR"},
      {"--compute-capability", "MSCCL++: in place of the topology's, such as 9.0", "X.Y"},
      {"--vendor", "MSCCL++: nvidia or amd, in place of the topology's", "NAME"},
      {"--nvls", "MSCCL++: the hardware has NVLS, whatever the topology says"},
      {"--symmetric-memory", "MSCCL++: symmetric memory is on"},
      {"--cumem", "MSCCL++: the buffers are mapped by cuMemMap"},
      {"--capture", "MSCCL++: the call is inside a graph capture"},
      {"--in-place", "MSCCL++: the call is in place"},
      {"--nccl-fallback", "MSCCL++: it can fall back on NCCL"},
      {"--fp8-nvls", "MSCCL++: the build has the architecture-specific FP8 instructions"},
  };
}

using Selector = std::function<Selection(const CollectiveCall&)>;

Selector mscclpp_selector(const Arguments& arguments, const Job& job, std::vector<std::string>& warnings) {
  MscclppSetup setup = mscclpp_setup(job.topology, job.ranks);
  setup.vendor = arguments.find("--vendor", parse_vendor).value_or(setup.vendor);
  setup.compute_capability =
      arguments.find("--compute-capability", parse_compute_capability).value_or(setup.compute_capability);
  setup.nvls = (setup.nvls || arguments.has("--nvls")) && !arguments.has("--no-nvls");
  setup.symmetric_memory = arguments.has("--symmetric-memory");
  setup.nccl_fallback = arguments.has("--nccl-fallback");
  setup.fp8_nvls = arguments.has("--fp8-nvls");
  setup.plans = arguments.find("--plans", load_execution_plans).value_or(setup.plans);
  if (arguments.has("--plans") && setup.plans.empty()) {
    warnings.push_back(fmt::format("'{}' holds no execution plans", arguments.text("--plans")));
  }
  return [&job, setup](const CollectiveCall& call) { return explain_mscclpp(job.topology, job.ranks, setup, call); };
}

Selector nccl_selector(const Arguments& arguments, const Job& job, std::vector<std::string>& warnings) {
  for (const Parameter& parameter : mscclpp_only_options()) {
    if (arguments.has(parameter.name)) {
      warnings.push_back(parameter.name + " has no effect with --runtime nccl");
    }
  }
  return [predictor = Predictor(job.topology, job.ranks), nvls = !arguments.has("--no-nvls")](
             const CollectiveCall& call) { return explain_nccl(predictor, call, nvls); };
}

void print_selection(const Selection& selection) {
  Table facts{{"algorithm", selection.algorithm.value_or("none")}};
  if (!selection.ranking.empty()) {
    facts.push_back({"protocol", std::string(to_string(selection.ranking.front().protocol))});
  }
  facts.push_back({"reason", selection.reason});
  if (const auto& advice = selection.recommendation) {
    facts.push_back({"recommendation", fmt::format("{}: {}", advice->strategy, advice->reason)});
    facts.push_back({"plan", fmt::format("{} ({}), expected to take {}", advice->algorithm, advice->description,
                                         to_string(advice->time))});
  }
  for (std::size_t place = 1; place < selection.ranking.size(); ++place) {
    const NcclChoice& other = selection.ranking[place];
    facts.push_back({place == 1 ? "others" : "", fmt::format("{}/{} {}", to_string(other.algorithm),
                                                             to_string(other.protocol), to_string(other.time))});
  }
  print_table(facts);
}

void print_selections(const std::vector<Bytes>& sizes, const std::vector<Selection>& selections) {
  const bool timed = !selections.back().ranking.empty();
  Table table{{"size", "algorithm", timed ? "predicted time" : "reason"}};
  for (std::size_t place = 0; place < sizes.size(); ++place) {
    const Selection& selection = selections[place];
    table.push_back({to_string(sizes[place]), selection.algorithm.value_or("none"), selection.reason});
    if (!selection.ranking.empty()) {
      table.back()[1] += fmt::format("/{}", to_string(selection.ranking.front().protocol));
      table.back()[2] = to_string(selection.ranking.front().time);
    }
  }
  print_table(table, timed ? "><>" : "><");
}

Status run_select(const Arguments& arguments) {
  const auto runtime = arguments.find("--runtime", parse_runtime);
  if (!runtime) {
    throw Error("--runtime is needed: mscclpp or nccl");
  }
  if (arguments.has("--nvls") && arguments.has("--no-nvls")) {
    throw Error("--nvls and --no-nvls contradict each other");
  }
  const std::vector<Bytes> sizes = sizes_in(arguments);
  CollectiveCall call{.collective = parse_collective(arguments.text("COLLECTIVE")),
                      .type = arguments.find("--dtype", parse_data_type).value_or(CollectiveCall().type),
                      .in_place = arguments.has("--in-place"),
                      .cumem = arguments.has("--cumem"),
                      .capture = arguments.has("--capture")};
  const Job job = load_job(arguments);
  std::vector<std::string> about_options;
  const Selector select =
      (runtime == Runtime::mscclpp ? mscclpp_selector : nccl_selector)(arguments, job, about_options);
  std::vector<Selection> selections;
  std::set<std::string> warned;
  for (const Bytes size : sizes) {
    call.size = size;
    std::vector<std::string>& warnings = selections.emplace_back(select(call)).warnings;
    warnings.insert(warnings.end(), about_options.begin(), about_options.end());
    for (const std::string& warning : warnings) {
      if (warned.insert(warning).second) {
        print_warning(warning);
      }
    }
    warnings.insert(warnings.begin(), job.topology.warnings().begin(), job.topology.warnings().end());
  }
  if (arguments.json()) {
    print_each_size("selections", selections, [&](JsonWriter& json, const Selection& one) {
      write_result(json, job.topology, one, {{"bytes", sizes[&one - selections.data()]}});
    });
  } else {
    sizes.size() == 1 ? print_selection(selections.front()) : print_selections(sizes, selections);
  }
  return Status::done;
}

}  // namespace

Command select_command() {
  std::vector<Parameter> parameters = mscclpp_only_options();
  parameters.insert(
      parameters.begin(),
      {
          collective_parameter(),
          size_parameter(),
          {"--runtime", "mscclpp: what it would choose; nccl: its fastest algorithm and protocol (required)", "NAME"},
          {"--dtype", "The data type, such as bfloat16 or float8_e4m3fn (default float16)", "TYPE"},
          {"--no-nvls", "NVLS is absent or switched off"},
      });
  return {.name = "select",
          .summary = "Say which algorithm MSCCL++ or NCCL should run, and why",
          .examples = {"topoplan select dgx-h100 allreduce 64MiB --runtime mscclpp --symmetric-memory --cumem",
                       "topoplan select dgx-h100 allreduce 1KiB..1GiB --nodes 4 --runtime nccl"},
          .parameters = with_topology(parameters),
          .run = run_select};
}

}  // namespace topoplan::cli
