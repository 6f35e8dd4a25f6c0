// A topology's nodes by host. Takes O(n).
//
// A host is the nodes that bear its name. Devices and NICs that name none are in the topology's only named host or,
// failing that, in one without a name. A switch that names none is in no host, unless the topology names no host at
// all.
#pragma once

#include <string_view>

#include "model/structure/tier.hpp"

namespace topoplan::inline model::inline structure {

struct Host {
  std::string_view name;
  Nodes nodes{};
  Nodes accelerators{};
  Nodes nics{};
  Nodes ranks{};  ///< In the job's order.
};

class Hosts {
 public:
  /// Refers to the topology's names. Throws Error on a rank that is no node of it.
  explicit Hosts(const Topology& topology, std::span<const NodeIndex> ranks = {});

  /// Those of the job, and then the others in the topology's order.
  [[nodiscard]] const std::vector<Host>& all() const { return hosts_; }
  /// In the order of their first ranks.
  [[nodiscard]] std::span<const Host> of_job() const { return std::span(hosts_).first(in_job_); }
  [[nodiscard]] bool job_spans_hosts() const { return in_job_ > 1; }
  /// As users count them: what names no host is none, unless it has a rank or is all that there is.
  [[nodiscard]] std::size_t count() const;
  /// A node's place in all(), or `absent`.
  [[nodiscard]] std::uint32_t number_of(NodeIndex node) const { return tier_.group[node]; }
  /// Of a node that is in one.
  [[nodiscard]] const Host& of(NodeIndex node) const { return hosts_[number_of(node)]; }
  [[nodiscard]] const Tier& tier() const { return tier_; }
  /// For each host, the links with an end in it.
  [[nodiscard]] std::vector<std::vector<const Link*>> links(const Topology& topology) const;

 private:
  std::vector<Host> hosts_;
  std::size_t in_job_ = 0;
  Tier tier_;
};

/// A node's id without its host's name in front: "gpu0" for "node3/gpu0".
std::string_view local_id(const Node& node);

}  // namespace topoplan::inline model::inline structure
