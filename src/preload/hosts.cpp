#include "preload/hosts.hpp"

#include <fmt/format.h>

#include "topology/words.hpp"

namespace topoplan::preload {
namespace {

/// Between two ranks of one host. It only has to be well above the network's rate, to keep traffic inside hosts.
constexpr LinkProperties shared_memory{.kind = LinkKind::shared_memory, .bandwidth = 100_GBps};

bool carries_host_memory(LinkKind kind) {
  return kind != LinkKind::nvlink && kind != LinkKind::xgmi && kind != LinkKind::xelink && kind != LinkKind::neuronlink;
}

}  // namespace

Hosts::Hosts(const Topology& topology) {
  std::vector<NodeIndex> merged;
  for (const Node& node : topology.nodes()) {
    const auto next = static_cast<NodeIndex>(network_.nodes().size());
    const std::string name = words::lower(node.host.empty() && node.kind == NodeKind::cpu ? node.id : node.host);
    merged.push_back(name.empty() ? next : names_.add(name, next));
    if (merged.back() == next) {
      network_.add_node(
          {.id = "node:" + node.id, .kind = name.empty() ? NodeKind::switch_ : NodeKind::cpu, .host = name});
    }
  }
  for (const Link& link : topology.links()) {
    if (merged[link.from] != merged[link.to] && carries_host_memory(link.kind)) {
      network_.add_link(merged[link.from], merged[link.to], link);
    }
  }
}

Placement Hosts::place(std::span<const NodeIndex> hosts) const {
  std::vector<std::size_t> crowd(network_.nodes().size());
  for (const NodeIndex host : hosts) {
    ++crowd[host];
  }
  Placement placement;
  for (NodeIndex index = 0; index < crowd.size(); ++index) {
    Node node = network_.nodes()[index];
    node.kind = crowd[index] == 1 ? NodeKind::cpu : NodeKind::switch_;
    placement.topology.add_node(std::move(node));
  }
  for (const Link& link : network_.links()) {
    placement.topology.add_link(link);
  }
  for (const NodeIndex host : hosts) {
    if (crowd[host] == 1) {
      placement.ranks.push_back(host);
      continue;
    }
    placement.ranks.push_back(placement.topology.add_node({.id = fmt::format("rank:{}", placement.ranks.size()),
                                                           .kind = NodeKind::cpu,
                                                           .host = network_.nodes()[host].host}));
    placement.topology.add_link(placement.ranks.back(), host, shared_memory);
  }
  return placement;
}

}  // namespace topoplan::preload
