#include <fmt/format.h>

#include <algorithm>

#include "cli/backend_commands.hpp"
#include "cli/mpi/commands.hpp"
#include "cli/output.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace topoplan::cli::mpi {
namespace {

/// Each link of a measured topology leads from a node to the switch above it.
void print_below(const Topology& topology, NodeIndex above, std::size_t indent) {
  for (const Link& link : topology.links()) {
    if (link.to == above) {
      print_line("{:{}}{:<{}} {:>11} {:>9}", "", indent, topology.nodes()[link.from].id,
                 28 - std::min<std::size_t>(indent, 27), to_string(*link.bandwidth), to_string(*link.latency));
      print_below(topology, link.from, indent + 2);
    }
  }
}

void print_summary(const Topology& topology, const std::string& file) {
  const auto hosts = static_cast<NodeIndex>(topology.default_ranks().size());
  print_line("wrote {} host{} to {}", hosts, hosts == 1 ? "" : "s", file);
  if (hosts > 1) {
    print_line("{:<28} {:>11} {:>9}", topology.nodes()[hosts].id, "link up", "latency");
    print_below(topology, hosts, 2);
  }
}

}  // namespace

Status run_measure(const run::mpi::Team& team, const Arguments& arguments) {
  const std::string file = arguments.find("--output").value_or("-");
  MeasureOptions options;
  team.together([&] { options.window = arguments.find("--window", parse_duration).value_or(options.window); });
  team.on_leader([&] { check_destination(file); });
  const Topology topology = measure(team.communicator(), options);
  team.on_leader([&] {
    std::for_each(topology.warnings().begin(), topology.warnings().end(), print_note);
    save(topology, file);
    if (file != "-") {
      arguments.json() ? save(topology, "-") : print_summary(topology, file);
    }
  });
  return Status::done;
}

}  // namespace topoplan::cli::mpi
