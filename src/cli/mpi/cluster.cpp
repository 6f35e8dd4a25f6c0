#include <algorithm>

#include "base/words.hpp"
#include "cli/mpi/commands.hpp"
#include "cli/output.hpp"
#include "run/mpi/hosts.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace topoplan::cli::mpi {
namespace {

void write_cluster(JsonWriter& json, const ClusterInfo& cluster) {
  const auto host = [&](const ClusterHost& one) { json.object({{"hostname", one.hostname}, {"ranks", one.ranks}}); };
  const auto slurm = [&] {
    const auto& job = cluster.slurm;
    job ? json.object({{"job_id", job->job_id}, {"node_list", job->node_list}, {"cpus_per_task", job->cpus_per_task}})
        : json.value(std::nullopt);
  };
  json.object({{"library", cluster.library},
               {"standard", cluster.standard},
               {"thread_level", cluster.thread_level},
               {"size", cluster.size},
               {"hosts", json.each(cluster.hosts, host)},
               {"slurm", slurm}});
}

void print_cluster(const ClusterInfo& cluster) {
  print_line("{} process{} on {}", cluster.size, cluster.size == 1 ? "" : "es",
             words::counted(cluster.hosts.size(), "host"));
  std::string library = cluster.library;
  std::ranges::replace(library, '\t', ' ');
  Table facts;
  for (const std::string_view line : words::split(library, '\n')) {
    facts.push_back({facts.empty() ? "library" : "", std::string(line)});
  }
  facts.insert(facts.end(), {{"standard", "MPI " + cluster.standard}, {"threads", cluster.thread_level}});
  if (const auto& job = cluster.slurm) {
    facts.push_back(
        {"Slurm",
         fmt::format("job {}{}{}", job->job_id, job->node_list.empty() ? "" : " on " + job->node_list,
                     job->cpus_per_task ? ", " + words::counted(*job->cpus_per_task, "CPU") + " per task" : "")});
  }
  std::vector<std::string> hostnames(cluster.size);
  for (const ClusterHost& host : cluster.hosts) {
    for (const int rank : host.ranks) {
      hostnames[rank] = host.hostname;
    }
  }
  const std::vector<std::string> lines = run::mpi::describe_hosts(hostnames);
  const std::size_t shown = room_for(lines.size(), 16);
  for (std::size_t line = 0; line < shown; ++line) {
    facts.push_back({line == 0 ? "hosts" : "", lines[line]});
  }
  print_table(facts, "<", "  ");
  print_rest(lines.size(), shown, "line");
}

}  // namespace

Status run_cluster(const run::mpi::Team& team, const Arguments& arguments) {
  const auto file = arguments.find("--export");
  std::optional<Bandwidth> network_bandwidth;
  team.together([&] {
    network_bandwidth = arguments.find("--network-bandwidth", parse_bandwidth);
    if (network_bandwidth && !file) {
      throw Error("--network-bandwidth needs --export");
    }
  });
  const ClusterInfo cluster = describe_cluster(team.communicator());
  const Topology topology = file ? discover_cluster(team.communicator(), network_bandwidth) : Topology();
  team.on_leader([&] {
    std::for_each(topology.warnings().begin(), topology.warnings().end(), print_note);
    if (file) {
      save(topology, *file);
    }
    if (file != "-") {
      arguments.json() ? print_json([&](JsonWriter& json) { write_cluster(json, cluster); }) : print_cluster(cluster);
    }
  });
  return Status::done;
}

}  // namespace topoplan::cli::mpi
