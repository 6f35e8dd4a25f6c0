// Finds the links that hosts share, from nothing but the rates of flows that run side by side.
// docs/internals/execution.md has the method. The number of trials is linear in the hosts.
#pragma once

#include <string>
#include <vector>

#include "read/discover/host_tree.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::read::discovery {

/// A network that can be tried out, real or simulated.
class Prober {
 public:
  virtual ~Prober() = default;
  /// Runs the flows at once, and gives the bytes a second of each.
  virtual std::vector<double> rates(const std::vector<HostFlow>& flows) = 0;
  /// One way, on an idle network.
  virtual Duration latency(HostFlow flow) = 0;
};

inline constexpr std::size_t most_surveyed_hosts = 512;

/// A cpu node for each host, in order and with its name, and a switch for each group of hosts behind a shared link.
/// Throws Error past most_surveyed_hosts, or if a host moves no data.
Topology survey(const std::vector<std::string>& hostnames, Prober& prober);

}  // namespace topoplan::read::discovery
