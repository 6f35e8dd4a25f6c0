#include <fmt/format.h>

#include <array>
#include <cstdlib>
#include <limits>

#include "base/words.hpp"
#include "read/discover/join_hosts.hpp"
#include "read/discover/local.hpp"
#include "run/mpi/hosts.hpp"
#include "run/mpi/team.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace topoplan {

using namespace run::mpi;

namespace {

/// Libraries disagree on whether the length counts the final zero, so the zero decides.
std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING + 1> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  return std::string(words::trim(text.data()));
}

std::string standard_version() {
  int major = 0;
  int minor = 0;
  MPI_Get_version(&major, &minor);
  return fmt::format("{}.{}", major, minor);
}

std::string thread_level() {
  int level = 0;
  MPI_Query_thread(&level);
  switch (level) {
    case MPI_THREAD_MULTIPLE:
      return "multiple";
    case MPI_THREAD_SERIALIZED:
      return "serialized";
    case MPI_THREAD_FUNNELED:
      return "funneled";
    default:
      return "single";
  }
}

std::optional<SlurmJob> slurm_job(const Team& team) {
  const auto variable = [&](const char* name) {
    const char* value = std::getenv(name);
    return team.broadcast(value == nullptr ? "" : value);
  };
  SlurmJob job{variable("SLURM_JOB_ID"), variable("SLURM_JOB_NODELIST"), std::nullopt};
  if (const auto cpus = words::whole_number(variable("SLURM_CPUS_PER_TASK"));
      cpus && *cpus <= std::numeric_limits<int>::max()) {
    job.cpus_per_task = static_cast<int>(*cpus);
  }
  return job.job_id.empty() ? std::nullopt : std::optional(job);
}

std::vector<ClusterHost> hosts_of(const Team& team) {
  const std::vector<std::string> names = team.hostnames();
  std::vector<ClusterHost> hosts;
  for (std::vector<int>& ranks : group_by_host(names)) {
    hosts.push_back({names[ranks.front()], std::move(ranks)});
  }
  return hosts;
}

}  // namespace

ClusterInfo describe_cluster(MPI_Comm communicator) {
  const Team team(communicator);
  return {.library = team.broadcast(library_version()),
          .standard = team.broadcast(standard_version()),
          .thread_level = team.broadcast(thread_level()),
          .size = team.size(),
          .hosts = hosts_of(team),
          .slurm = slurm_job(team)};
}

Topology discover_cluster(MPI_Comm communicator, std::optional<Bandwidth> network_bandwidth) {
  const Team team(communicator);
  const std::vector<ClusterHost> hosts = hosts_of(team);
  std::string own;
  team.together([&] {
    for (const ClusterHost& host : hosts) {
      if (host.ranks.front() == team.rank()) {
        own = to_json(read::discovery::discover_local());
      }
    }
  });
  const std::vector<std::string> files = team.gather(own);
  Topology cluster;
  team.together([&] {
    std::vector<read::discovery::HostTopology> parts;
    parts.reserve(hosts.size());
    for (const ClusterHost& host : hosts) {
      parts.push_back({host.hostname, parse_topology(files[host.ranks.front()])});
    }
    cluster = read::discovery::join_hosts(parts, network_bandwidth);
  });
  return cluster;
}

}  // namespace topoplan
