// Plans for clusters that may be uneven and damaged anywhere. docs/internals/planner.md explains them.
//
// Both use only links that run both ways, so a gather is the same pattern over the twins of its arcs.
#pragma once

#include <memory>

#include "plan/collective/cluster/group_tree.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives::cluster {

struct SpreadRequest {
  Grouping grouping;
  DataStart origin;
  Rank root;
  bool in_switch;         ///< Whether an island's own switches may sum and multicast.
  Duration packing_time;  ///< For the trees inside all the islands.
  const Layers* layers;
  bool side_paths;  ///< Whether those trees may use PCIe beside NVLink.
};

/// Brings the data to every island once, and from the rank that receives it to the others. Throws Unsuited.
std::shared_ptr<const Pattern> make_cluster_spread(std::shared_ptr<const Cluster> cluster,
                                                   const SpreadRequest& request);

/// Sends each block through the network once, with relays inside the two islands where needed. Throws Unsuited.
std::shared_ptr<const Pattern> make_cluster_alltoall(std::shared_ptr<const Cluster> cluster);

}  // namespace topoplan::planner::collectives::cluster
