// Configuration files for other programs, made from a topology. See docs/reference/exports.md.
//
//   std::ofstream("topology.conf") << slurm_topology(load("ibnetdiscover.txt")).text;
//
// Each throws Error where the format cannot say what the topology does.
#pragma once

#include <string>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan {

struct Configuration {
  std::string text;
  std::vector<std::string> warnings{};  ///< What was made up, rounded or left out. Show them to the user.
};

/// An NCCL_TOPO_FILE, or RCCL's for AMD's GPUs. It describes one host, so a cluster's must be alike.
Configuration nccl_topology(const Topology& topology);

struct NcclEnvironmentRequest {
  std::vector<NodeIndex> ranks{};  ///< Empty for Topology::default_ranks().
  std::string topology_file{};     ///< For NCCL_TOPO_FILE, if any.
};

/// A POSIX shell script that exports the variables worth setting on every host, each with its reason.
Configuration nccl_environment(const Topology& topology, const NcclEnvironmentRequest& request = {});

/// A topology.conf for Slurm's topology/tree: the network's switches.
Configuration slurm_topology(const Topology& topology);
/// A topology.conf for Slurm's topology/block: the groups of hosts that NVLink, or the like, joins.
Configuration slurm_blocks(const Topology& topology);

}  // namespace topoplan
