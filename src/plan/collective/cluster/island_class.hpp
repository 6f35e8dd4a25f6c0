// Islands that are wired alike inside, and the ways from their ranks to the network.
#pragma once

#include <vector>

#include "model/structure/cluster_structure.hpp"

namespace topoplan::planner::collectives::cluster {

/// A rank's way to one of the island's uplinks. All ports can run at their capacities at once.
struct Port {
  Rank gateway;
  Path way_out;          ///< From the gateway to where the uplink starts.
  std::uint32_t uplink;  ///< A place in Island::uplinks.
  double capacity;
};

struct IslandClass {
  /// Nodes go by their places in Island::nodes, and links have the capacity that they have both ways.
  Network network;
  std::vector<Port> ports;
};

struct IslandClasses {
  std::vector<IslandClass> classes;
  std::vector<std::uint32_t> class_of;  ///< By island.
};

IslandClasses classify_islands(const Network& network, const ClusterStructure& structure);

}  // namespace topoplan::planner::collectives::cluster
