#include "cli/mscclpp_export.hpp"

#include "base/words.hpp"
#include "cli/output.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/mscclpp.hpp"

namespace topoplan::cli {

std::vector<Parameter> mscclpp_parameters() {
  return {{"--collective", "mscclpp: allreduce (the default), allgather, reducescatter or alltoall", "C"},
          {"--size", "mscclpp: the one message size that the plan is for (default 16 MiB for each rank)", "SIZE"},
          {"--algorithm", "mscclpp: use only this one of plan's algorithms", "NAME"},
          {"--in-place", "mscclpp: the call is in place"}};
}

std::string mscclpp_text(const Arguments& arguments) {
  check_one_size(arguments, "--format mscclpp");
  const std::vector<Bytes> sizes = sizes_in(arguments);
  MscclppRequest request{.size = sizes.empty() ? std::nullopt : std::optional(sizes.front()),
                         .algorithm = words::lower(arguments.find("--algorithm").value_or("")),
                         .in_place = arguments.has("--in-place")};
  request.collective = arguments.find("--collective", parse_collective).value_or(request.collective);
  const Job job = load_job(arguments);
  request.ranks = job.ranks;
  MscclppPlan exported = export_mscclpp(job.topology, request);
  for (const std::string& warning : exported.warnings) {
    print_warning(warning);
  }
  print_note(
      fmt::format("{} by {}, on up to {} thread blocks a GPU; MSCCL++ takes it only for calls of {} bytes (--size)",
                  to_string(request.collective), exported.algorithm, exported.thread_blocks,
                  request.size.value_or(default_mscclpp_size(request.ranks.size())).count()));
  return std::move(exported.json);
}

}  // namespace topoplan::cli
