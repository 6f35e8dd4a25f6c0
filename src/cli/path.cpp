#include <algorithm>

#include "base/words.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/print_result.hpp"
#include "cli/shared_arguments.hpp"
#include "cli/topology_arguments.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/routes.hpp"

namespace topoplan::cli {
namespace {

void print_route(const Topology& topology, const Route& route, std::optional<Bytes> size) {
  const std::size_t hops = route.route.size() - 1;
  Table facts{{"route", id_list(topology, route.route, " -> ")},
              {"link bandwidth", hops == 0 ? "unlimited" : or_unknown(route.bandwidth)},
              {"latency", fmt::format("{} over {}", or_unknown(route.latency), words::counted(hops, "hop"))}};
  if (!route.relays.empty()) {
    facts.push_back({"relayed by", id_list(topology, route.relays, ", ")});
  }
  if (size) {
    facts.push_back({"time", fmt::format("{} for {}", or_unknown(route.time), to_string(*size))});
  }
  print_table(facts);
}

Status run_path(const Arguments& arguments) {
  const std::vector<Bytes> given = sizes_in(arguments);
  std::vector<std::optional<Bytes>> sizes(given.begin(), given.end());
  sizes.resize(std::max<std::size_t>(sizes.size(), 1));
  const Topology topology = load_topology(arguments);
  const NodeIndex from = find_device(topology, arguments.text("FROM"));
  const NodeIndex to = find_device(topology, arguments.text("TO"));
  std::vector<Route> routes;
  for (const std::optional<Bytes>& size : sizes) {
    routes.push_back(best_route(topology, from, to, size));
  }
  if (std::ranges::any_of(routes, [](const Route& route) { return !route.bandwidth; })) {
    print_warning("a link's bandwidth is unknown, so this route may not be the best");
  } else if (!given.empty() && std::ranges::any_of(routes, [](const Route& route) { return !route.latency; })) {
    print_warning("the time leaves out the latencies that are unknown");
  }
  if (arguments.json()) {
    print_each_size("routes", routes, [&](JsonWriter& json, const Route& one) {
      write_result(json, topology, one, {{"bytes", sizes[&one - routes.data()]}});
    });
  } else if (routes.size() == 1) {
    print_route(topology, routes.front(), sizes.front());
  } else {
    Table table{{"size", "time", "route"}};
    for (std::size_t place = 0; place < given.size(); ++place) {
      table.push_back(
          {to_string(given[place]), or_unknown(routes[place].time), id_list(topology, routes[place].route, " -> ")});
    }
    print_table(table, ">><");
  }
  return Status::done;
}

}  // namespace

Command path_command() {
  Parameter size = size_parameter("Find the quickest route for this size, latency included");
  size.alias = "--bytes";
  return {.name = "path",
          .summary = "Find the route of most bandwidth between two devices, or the quickest for a size",
          .examples = {"topoplan path dgx1-v100 0 7", "topoplan path dgx1-v100 gpu0 gpu7 --size 4KiB"},
          .parameters = with_topology({
              {"FROM", "A device, by number or id"},
              {"TO", "A device, by number or id"},
              size,
          }),
          .run = run_path};
}

}  // namespace topoplan::cli
