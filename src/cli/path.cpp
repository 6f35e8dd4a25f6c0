#include "cli/commands.hpp"
#include "cli/node_ids.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

Status run_path(const Arguments& arguments) {
  const std::optional<Bytes> size = arguments.find("--bytes", parse_bytes);
  const Topology topology = load_topology(arguments);
  const NodeIndex from = find_device(topology, arguments.text("FROM"));
  const Route route = best_route(topology, from, find_device(topology, arguments.text("TO")), size);
  const std::size_t hops = route.route.size() - 1;
  if (!route.bandwidth) {
    print_warning("the answer depends on a link whose bandwidth is unknown; this route may be the best");
  } else if (size && !route.latency) {
    print_warning("the time leaves out the latencies that are unknown");
  }
  if (arguments.json()) {
    print_result(topology, route);
    return Status::done;
  }
  print_line("route      {}", id_list(topology, route.route, " -> "));
  print_line("hops       {}", hops);
  if (!route.relays.empty()) {
    print_line("relays     {}", id_list(topology, route.relays, ", "));
  }
  print_line("bandwidth  {}", hops == 0 ? "unlimited" : or_unknown(route.bandwidth));
  print_line("latency    {}", or_unknown(route.latency));
  if (size) {
    print_line("time       {} for {}", or_unknown(route.time), to_string(*size));
  }
  return Status::done;
}

}  // namespace

Command path_command() {
  return {.name = "path",
          .summary = "Find the widest route between two devices, or the quickest for a size",
          .examples = {"topoplan path dgx1-v100 0 7", "topoplan path dgx1-v100 gpu0 gpu7 --bytes 4KiB"},
          .parameters = with_topology({
              {"FROM", "A device, by ordinal or id"},
              {"TO", "A device, by ordinal or id"},
              {"--bytes", "Find the quickest route for this size", "SIZE"},
          }),
          .run = run_path};
}

}  // namespace topoplan::cli
