// The questions that need no search for a route.
#include "topoplan/query.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <map>

#include "base/disjoint_sets.hpp"
#include "model/adjacency.hpp"

namespace topoplan {
namespace {

bool leads(const Link& link, NodeIndex from, NodeIndex to) {
  return from != to && ((link.from == from && link.to == to) || (!link.directed && link.from == to && link.to == from));
}

/// Adds a parallel link to a sum that starts empty.
void add_up(std::optional<LinkProperties>& sum, const LinkProperties& link) {
  if (!sum) {
    sum = link;
    return;
  }
  sum->bandwidth = sum->bandwidth && link.bandwidth ? std::optional(*sum->bandwidth + *link.bandwidth) : std::nullopt;
  sum->latency = sum->latency && link.latency ? std::max(sum->latency, link.latency) : std::nullopt;
  sum->count += std::min(link.count, std::numeric_limits<int>::max() - sum->count);
  sum->directed = sum->directed || link.directed;
  sum->bandwidth_origin = std::max(sum->bandwidth_origin, link.bandwidth_origin);
  sum->latency_origin = std::max(sum->latency_origin, link.latency_origin);
}

/// The pair's own NVLinks and, for each network of NVSwitches, the narrower of its two ways in.
std::optional<NvlinkDetails> nvlinks_among(const Topology& topology, NodeIndex from, NodeIndex to, bool active_only) {
  const auto is_chosen = [&](const Link& link) {
    return link.kind == LinkKind::nvlink && (link.status == LinkStatus::active || !active_only);
  };
  const auto is_switch = [&](NodeIndex node) { return topology.nodes()[node].kind == NodeKind::switch_; };
  DisjointSets networks(topology.nodes().size());
  for (const Link& link : topology.links()) {
    if (is_chosen(link) && is_switch(link.from) && is_switch(link.to)) {
      networks.join(link.from, link.to);
    }
  }
  std::optional<LinkProperties> sum;
  std::map<NodeIndex, std::pair<std::optional<LinkProperties>, std::optional<LinkProperties>>> ways_in;
  LinkStatus status = LinkStatus::inactive;
  for (const Link& link : topology.links()) {
    const NodeIndex hub = is_switch(link.from) ? link.from : link.to;
    if (!is_chosen(link)) {
      continue;
    }
    if (leads(link, from, to)) {
      add_up(sum, link);
    } else if (is_switch(hub) && leads(link, from, hub)) {
      add_up(ways_in[networks.of(hub)].first, link);
    } else if (is_switch(hub) && leads(link, hub, to)) {
      add_up(ways_in[networks.of(hub)].second, link);
    } else {
      continue;
    }
    status = std::max(status, link.status);
  }
  bool switched = false;
  for (const auto& [network, ends] : ways_in) {
    if (ends.first && ends.second) {
      LinkProperties narrower = *ends.first;
      narrower.count = std::min(narrower.count, ends.second->count);
      narrower.generation = std::min(narrower.generation, ends.second->generation);
      narrower.bandwidth = std::min(narrower.bandwidth, ends.second->bandwidth);
      add_up(sum, narrower);
      switched = true;
    }
  }
  if (!sum) {
    return std::nullopt;
  }
  return NvlinkDetails{sum->count, sum->generation, sum->bandwidth, active_only ? LinkStatus::active : status,
                       switched};
}

}  // namespace

NodeIndex NodeRef::index_in(const Topology& topology) const {
  if (const auto* id = std::get_if<std::string_view>(&name_)) {
    return topology.index(*id);
  }
  const std::uint64_t index = std::get<std::uint64_t>(name_);
  if (index >= topology.nodes().size()) {
    throw Error(fmt::format("there is no node {} among this topology's {}", static_cast<std::int64_t>(index),
                            topology.nodes().size()));
  }
  return static_cast<NodeIndex>(index);
}

std::optional<LinkProperties> link_between(const Topology& topology, NodeRef from, NodeRef to) {
  const NodeIndex source = from.index_in(topology);
  const NodeIndex target = to.index_in(topology);
  std::optional<LinkProperties> sum;
  std::optional<Bandwidth> widest;
  for (const Link& link : topology.links()) {
    if (link.status == LinkStatus::active && leads(link, source, target)) {
      add_up(sum, link);
      if (link.bandwidth > widest) {
        widest = link.bandwidth;
        sum.value().kind = link.kind;
        sum.value().generation = link.generation;
      }
    }
  }
  return sum;
}

std::optional<NvlinkDetails> nvlink_between(const Topology& topology, NodeRef from, NodeRef to) {
  const NodeIndex source = from.index_in(topology);
  const NodeIndex target = to.index_in(topology);
  if (source == target) {
    return std::nullopt;
  }
  const auto working = nvlinks_among(topology, source, target, true);
  return working ? working : nvlinks_among(topology, source, target, false);
}

std::vector<NodeIndex> devices_of(const Topology& topology, NodeKind kind) {
  std::vector<NodeIndex> devices;
  for (NodeIndex node = 0; node < topology.nodes().size(); ++node) {
    if (topology.nodes()[node].kind == kind) {
      devices.push_back(node);
    }
  }
  return devices;
}

std::optional<Bytes> total_memory(const Topology& topology, NodeKind kind) {
  Bytes total;
  for (const NodeIndex device : devices_of(topology, kind)) {
    const std::optional<Bytes> memory = topology.nodes()[device].memory;
    if (!memory) {
      return std::nullopt;
    }
    if (total + *memory < total) {
      throw Error(fmt::format("the memory of the {} devices overflows 64 bits", to_string(kind)));
    }
    total = total + *memory;
  }
  return total;
}

}  // namespace topoplan
