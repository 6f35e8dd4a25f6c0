#pragma once

#include <fmt/format.h>

#include <map>
#include <set>

#include "topoplan/cluster.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {

/// DGX H100s, of which some have lost so many of their last cables.
inline Topology with_dead_cables(int hosts, const std::map<int, int>& dead) {
  Damage damage;
  for (const auto& [host, count] : dead) {
    for (int rail = 8 - count; rail < 8; ++rail) {
      damage.without.push_back(fmt::format("node{0}/nic{1}:rail{1}", host, rail));
    }
  }
  return damaged(replicate(load("dgx-h100"), hosts), damage);
}

inline std::set<std::string> hosts_of(const Topology& topology, const std::vector<NodeIndex>& devices) {
  std::set<std::string> hosts;
  for (const NodeIndex device : devices) {
    hosts.insert(topology.nodes()[device].host);
  }
  return hosts;
}

}  // namespace topoplan::test
