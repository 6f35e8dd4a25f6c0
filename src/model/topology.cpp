#include "topoplan/topology.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

namespace topoplan {
namespace {

// Wide enough for any hardware, narrow enough that sums and ratios of figures stay exact to many digits.
constexpr double least_bandwidth = 1;
constexpr double most_bandwidth = 1e18;
constexpr double most_latency = 1e3;
constexpr int newest_nvlink = 6;

/// What is wrong with a link's figures; empty if nothing is.
std::string fault_in(const LinkProperties& link) {
  if (const auto& rated = link.rated_bandwidth;
      rated && !(*rated >= Bandwidth(least_bandwidth) && *rated <= Bandwidth(most_bandwidth))) {
    return fmt::format("its rated bandwidth must be from 1 B/s to 1e18 B/s, not {}", rated->bytes_per_second());
  }
  if (link.bandwidth) {
    const double rate = link.bandwidth->bytes_per_second();
    const bool carries_nothing = rate == 0 && link.status != LinkStatus::active;
    if (!carries_nothing && !(rate >= least_bandwidth && rate <= most_bandwidth)) {
      return fmt::format("its bandwidth must be from 1 B/s to 1e18 B/s, not {}", rate);
    }
  }
  if (link.latency && !(link.latency->seconds() >= 0 && link.latency->seconds() <= most_latency)) {
    return fmt::format("its latency must be from 0 to 1000 s, not {}", link.latency->seconds());
  }
  if (link.count < 1) {
    return fmt::format("its count must be at least 1, not {}", link.count);
  }
  if (link.generation &&
      (*link.generation < 1 || (link.kind == LinkKind::nvlink && *link.generation > newest_nvlink))) {
    return fmt::format("{} has no generation {}", to_string(link.kind), *link.generation);
  }
  return {};
}

std::uint32_t hash_of(std::string_view id) { return static_cast<std::uint32_t>(std::hash<std::string_view>()(id)); }

}  // namespace

std::size_t Topology::slot_of(std::string_view id, std::uint32_t hash) const {
  const std::size_t mask = by_id_.size() - 1;
  std::size_t slot = hash & mask;
  while (by_id_[slot].node != no_node && (by_id_[slot].hash != hash || nodes_[by_id_[slot].node].id != id)) {
    slot = (slot + 1) & mask;
  }
  return slot;
}

void Topology::grow_index(std::size_t nodes) {
  if (by_id_.size() >= 2 * nodes) {
    return;
  }
  for (const Slot& entry : std::exchange(by_id_, std::vector<Slot>(std::bit_ceil(2 * nodes)))) {
    if (entry.node != no_node) {
      by_id_[slot_of(nodes_[entry.node].id, entry.hash)] = entry;
    }
  }
}

void Topology::reserve(std::size_t nodes, std::size_t links) {
  if (nodes > max_nodes || links > max_links) {
    throw Error(fmt::format("that makes {} nodes and {} links, but a topology can have at most {} and {}", nodes, links,
                            max_nodes, max_links));
  }
  nodes_.reserve(nodes);
  links_.reserve(links);
  grow_index(nodes);
}

NodeIndex Topology::add_node(Node node) {
  if (node.id.empty()) {
    throw Error("a node needs an id");
  }
  if (nodes_.size() >= max_nodes) {
    throw Error(fmt::format("a topology can have at most {} nodes", max_nodes));
  }
  if (std::min(node.ordinal.value_or(0), node.unmasked_ordinal.value_or(0)) < 0 || node.gflops.value_or(0) < 0 ||
      !std::isfinite(node.gflops.value_or(0))) {
    throw Error(fmt::format("node '{}': its ordinal and GFLOPS must be finite and not negative", node.id));
  }
  if (node.aggregates && node.kind != NodeKind::switch_) {
    throw Error(fmt::format("node '{}': only a switch can aggregate", node.id));
  }
  const auto added = static_cast<NodeIndex>(nodes_.size());
  grow_index(nodes_.size() + 1);
  const std::uint32_t hash = hash_of(node.id);
  Slot& slot = by_id_[slot_of(node.id, hash)];
  if (slot.node != no_node) {
    throw Error(fmt::format("two nodes have the id '{}'", node.id));
  }
  nodes_.push_back(std::move(node));
  slot = {hash, added};
  return added;
}

void Topology::add_link(const Link& link) {
  if (std::max(link.from, link.to) >= nodes_.size()) {
    throw Error(
        fmt::format("a link ends at node {}, but there are {} nodes", std::max(link.from, link.to), nodes_.size()));
  }
  if (links_.size() >= max_links) {
    throw Error(fmt::format("a topology can have at most {} links", max_links));
  }
  if (const std::string fault = fault_in(link); !fault.empty()) {
    throw Error(fmt::format("link from '{}' to '{}': {}", nodes_[link.from].id, nodes_[link.to].id, fault));
  }
  links_.push_back(link);
}

void Topology::add_link(NodeIndex from, NodeIndex to, const LinkProperties& properties) {
  add_link(Link{properties, from, to});
}

void Topology::add_link(std::string_view from, std::string_view to, const LinkProperties& properties) {
  add_link(Link{properties, index(from), index(to)});
}

void Topology::warn(std::string warning) {
  if (std::find(warnings_.begin(), warnings_.end(), warning) == warnings_.end()) {
    warnings_.push_back(std::move(warning));
  }
}

std::optional<NodeIndex> Topology::find(std::string_view id) const {
  const NodeIndex found = by_id_.empty() ? no_node : by_id_[slot_of(id, hash_of(id))].node;
  return found == no_node ? std::nullopt : std::optional(found);
}

NodeIndex Topology::index(std::string_view id) const {
  if (const auto found = find(id)) {
    return *found;
  }
  throw Error(fmt::format("unknown node '{}'", id));
}

std::vector<NodeIndex> Topology::default_ranks() const {
  std::vector<NodeIndex> accelerators;
  std::vector<NodeIndex> cpus;
  for (NodeIndex node = 0; node < nodes_.size(); ++node) {
    if (is_accelerator(nodes_[node].kind)) {
      accelerators.push_back(node);
    } else if (nodes_[node].kind == NodeKind::cpu) {
      cpus.push_back(node);
    }
  }
  return accelerators.empty() ? cpus : accelerators;
}

}  // namespace topoplan
