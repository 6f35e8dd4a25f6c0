#include <fmt/format.h>

#include <algorithm>

#include "base/protected_inputs.hpp"
#include "base/words.hpp"
#include "cli/backend_commands.hpp"
#include "cli/mpi/commands.hpp"
#include "cli/output.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace topoplan::cli::mpi {
namespace {

/// Each link of a measured topology leads from a node to the switch above it.
void add_below(const Topology& topology, NodeIndex above, const std::string& indent, Table& table) {
  for (const Link& link : topology.links()) {
    if (link.to == above) {
      table.push_back({indent + topology.nodes()[link.from].id, or_unknown(link.bandwidth), or_unknown(link.latency)});
      add_below(topology, link.from, indent + "  ", table);
    }
  }
}

void print_summary(const Topology& topology, const std::string& file) {
  const auto hosts = static_cast<NodeIndex>(topology.default_ranks().size());
  print_line("wrote {} to {}", words::counted(hosts, "host"), file);
  if (hosts > 1) {
    Table table{{topology.nodes()[hosts].id, "uplink bandwidth", "latency"}};
    add_below(topology, hosts, "  ", table);
    const std::size_t rows = table.size();
    table.resize(room_for(rows, 22));
    print_table(table, "<>");
    print_rest(rows, table.size(), "link");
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
