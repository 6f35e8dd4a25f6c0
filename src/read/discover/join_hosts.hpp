#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::read::discovery {

struct HostTopology {
  std::string hostname;
  Topology topology;
};

/// One topology with ids such as "n1/cpu0", in which every NIC leads to one switch, "network". A port's rate is
/// `port_rate`, or else that of the NIC's link to a node of no host, or else assumed in a warning.
Topology join_hosts(const std::vector<HostTopology>& hosts, std::optional<Bandwidth> port_rate = {});

}  // namespace topoplan::read::discovery
