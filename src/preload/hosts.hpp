// A topology as MPI sees it: hosts, and the network between them.
//
// MPI moves host memory and picks the NIC itself, so all that is inside a host becomes one node.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "topology/host_names.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::preload {

struct Placement {
  Topology topology;
  std::vector<NodeIndex> ranks;
};

class Hosts {
 public:
  explicit Hosts(const Topology& topology);

  [[nodiscard]] std::optional<NodeIndex> find(std::string_view name) const { return names_.find(name); }
  /// The network with a node for each rank, given the ranks' hosts.
  [[nodiscard]] Placement place(std::span<const NodeIndex> hosts) const;

  [[nodiscard]] const Topology& network() const { return network_; }

 private:
  Topology network_;
  HostNames names_;
};

}  // namespace topoplan::preload
