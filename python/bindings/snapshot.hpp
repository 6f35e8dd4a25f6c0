#pragma once

#include <memory>

#include "input.hpp"
#include "model/device_names.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::python {

/// A topology as it was at one moment. Copies share it until one is edited, so a call that runs without the GIL, or a
/// plan, never sees what Python adds meanwhile.
class Snapshot {
 public:
  explicit Snapshot(Topology topology = {}) : topology_(std::make_shared<Topology>(std::move(topology))) {}
  /// Of a topoplan.Topology, or of anything that topoplan.load takes.
  explicit Snapshot(const Input& input);

  const Topology& operator*() const { return *topology_; }
  const Topology* operator->() const { return topology_.get(); }
  /// Needs the GIL, which must stay held, with no Python code run, for as long as the reference is used.
  Topology& edit();

  /// Any node by its id, or a device by its ordinal.
  [[nodiscard]] NodeIndex node(const Input& name) const;
  /// A sequence of those, or a text such as "0-3,6". None gives no nodes.
  [[nodiscard]] std::vector<NodeIndex> nodes(const Input& names) const;
  /// The same for distinct devices, at least one. None gives the default ranks.
  [[nodiscard]] std::vector<NodeIndex> ranks(const Input& names) const;
  /// A place in the ranks, given by its number, as everywhere in MPI and NCCL, or by its id.
  [[nodiscard]] std::size_t root(const Input& name, const std::vector<NodeIndex>& ranks) const;

 private:
  std::shared_ptr<Topology> topology_;
};

/// As Snapshot::node, for many names in a row.
NodeIndex node_named(const DeviceNames& devices, const Input& name);

}  // namespace topoplan::python
