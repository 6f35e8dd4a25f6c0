// Ranks, the hosts that they run on, and the nodes that stand for them in a topology.
#pragma once

#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::run::mpi {

/// The ranks of each host, given each rank's host name. Hosts are in the order of their first ranks.
std::vector<std::vector<int>> group_by_host(const std::vector<std::string>& hostnames);

/// A line for each host, such as "n1: ranks 0-3,8" or "n1: ranks 0-4088:8" for every eighth. Four or more hosts whose
/// names count up and whose ranks go on alike share a line: "n[01-64]: ranks 0-511, 8 each in blocks".
std::vector<std::string> describe_hosts(const std::vector<std::string>& hostnames);

struct Seating {
  std::vector<NodeIndex> nodes;  ///< Of each rank.
  std::string method;            ///< How they were chosen, for people.
};

/// Gives each rank one of the candidates: on the host of its name if every host is found, and otherwise in order.
/// Ranks beyond a host's CPU nodes get new ones, joined by shared memory. Throws Error if there are too few.
Seating seat_ranks(Topology& topology, const std::vector<NodeIndex>& candidates,
                   const std::vector<std::string>& hostnames);

}  // namespace topoplan::run::mpi
