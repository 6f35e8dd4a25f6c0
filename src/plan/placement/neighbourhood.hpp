// What lies near a device inside its host.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "model/adjacency.hpp"
#include "model/runtime_names.hpp"

namespace topoplan::planner::placement {

class Neighbourhood {
 public:
  /// `devices` are the job's.
  Neighbourhood(const Topology& topology, std::span<const NodeIndex> devices);

  /// Of the nearest nodes of this kind, the one taken least so far. A NIC is one of its host's best: it works, and
  /// where the host has such NICs, it reaches another host of the job, and it does RDMA.
  std::optional<NodeIndex> take_nearest(NodeIndex device, NodeKind kind);
  /// The verbs names of a NIC's working ports, or else its own name.
  [[nodiscard]] std::string name_of(NodeIndex nic) const;

 private:
  std::vector<NodeIndex> next_ring(const std::vector<NodeIndex>& ring, std::set<NodeIndex>& seen) const;

  const std::vector<Node>* nodes_;
  Adjacency inside_hosts_;
  std::map<NodeIndex, std::vector<RdmaPort>> ports_;
  std::vector<bool> usable_;
  std::set<std::pair<std::string_view, NodeKind>> present_;
  std::vector<std::uint32_t> uses_;
};

}  // namespace topoplan::planner::placement
