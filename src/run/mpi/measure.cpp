#include <exception>

#include "run/mpi/prober.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace topoplan {

using namespace run::mpi;

Topology measure(MPI_Comm communicator, const MeasureOptions& options) {
  const Team team(communicator);
  team.together([&] {
    if (!(options.window >= 1_ms && options.window <= 10'000_ms)) {
      throw Error("the window must be from 1 ms to 10 s, not " + to_string(options.window));
    }
  });
  std::vector<std::string> hostnames;
  std::vector<std::vector<int>> ranks;
  for (const ClusterHost& host : describe_cluster(communicator).hosts) {
    hostnames.push_back(host.hostname);
    ranks.push_back(host.ranks);
  }
  MpiProber prober(team, std::move(ranks), options.window);
  if (!team.leads()) {
    prober.follow();
  }
  std::string file;
  team.on_leader([&] {
    try {
      file = to_json(read::discovery::survey(hostnames, prober));
    } catch (const std::exception&) {
      prober.dismiss();
      throw;
    }
    prober.dismiss();
  });
  return parse_topology(team.broadcast(file));
}

}  // namespace topoplan
