#include "plan/placement/neighbourhood.hpp"

#include <algorithm>
#include <tuple>

#include "base/disjoint_sets.hpp"

namespace topoplan::planner::placement {
namespace {

/// Where the cables lead.
class Cabling {
 public:
  Cabling(const Topology& topology, std::span<const NodeIndex> devices)
      : joined_(topology.nodes().size()), cabled_(topology.nodes().size()), live_(topology.nodes().size()) {
    const std::vector<Node>& nodes = topology.nodes();
    for (const Link& link : topology.links()) {
      const std::string& host = nodes[link.from].host;
      const bool leaves = link.kind == LinkKind::network || host != nodes[link.to].host;
      const bool active = link.status == LinkStatus::active;
      for (const NodeIndex end : {link.from, link.to}) {
        cabled_[end] = cabled_[end] || leaves;
        live_[end] = live_[end] || (leaves && active);
      }
      if (active && (leaves || host.empty())) {
        joined_.join(link.from, link.to);
      }
    }
    std::set<std::string_view> in_job;
    for (const NodeIndex device : devices) {
      in_job.insert(nodes[device].host);
    }
    for (NodeIndex node = 0; node < nodes.size(); ++node) {
      if (live_[node] && !nodes[node].host.empty() && in_job.contains(nodes[node].host)) {
        hosts_[joined_.of(node)].insert(nodes[node].host);
      }
    }
  }

  [[nodiscard]] bool is_dead(NodeIndex nic) const { return cabled_[nic] && !live_[nic]; }
  bool joins_hosts(NodeIndex nic) { return hosts_[joined_.of(nic)].size() > 1; }

 private:
  DisjointSets joined_;
  std::vector<bool> cabled_;
  std::vector<bool> live_;
  std::map<NodeIndex, std::set<std::string_view>> hosts_;  // Those of the job on each network.
};

}  // namespace

Neighbourhood::Neighbourhood(const Topology& topology, std::span<const NodeIndex> devices)
    : nodes_(&topology.nodes()),
      inside_hosts_(Adjacency::of_shape(topology,
                                        [&](const Link& link) {
                                          return link.status == LinkStatus::active &&
                                                 topology.nodes()[link.from].host == topology.nodes()[link.to].host;
                                        })),
      ports_(rdma_ports(topology)),
      usable_(nodes_->size(), true),
      uses_(nodes_->size()) {
  Cabling cabling(topology, devices);
  using Grade = std::pair<bool, bool>;
  std::map<NodeIndex, Grade> grades;
  std::map<std::string_view, Grade> best;
  for (NodeIndex index = 0; index < nodes_->size(); ++index) {
    const Node& node = (*nodes_)[index];
    if (node.kind == NodeKind::nic) {
      const auto ports = ports_.find(index);
      const bool rdma = ports != ports_.end();
      if (cabling.is_dead(index) || inside_hosts_.at(index).empty() ||
          (rdma && std::ranges::none_of(ports->second, &RdmaPort::works))) {
        usable_[index] = false;
        continue;
      }
      grades[index] = {cabling.joins_hosts(index), rdma};
      best[node.host] = std::max(best[node.host], grades[index]);
    }
    present_.emplace(node.host, node.kind);
  }
  for (const auto& [nic, grade] : grades) {
    usable_[nic] = grade == best[(*nodes_)[nic].host];
  }
}

std::optional<NodeIndex> Neighbourhood::take_nearest(NodeIndex device, NodeKind kind) {
  if (!present_.contains({(*nodes_)[device].host, kind})) {
    return std::nullopt;
  }
  const auto fits = [&](NodeIndex node) { return (*nodes_)[node].kind == kind && usable_[node]; };
  std::set<NodeIndex> seen{device};
  for (std::vector<NodeIndex> ring{device}; !ring.empty(); ring = next_ring(ring, seen)) {
    const NodeIndex best = *std::min_element(ring.begin(), ring.end(), [&](NodeIndex a, NodeIndex b) {
      return std::tuple(!fits(a), uses_[a], a) < std::tuple(!fits(b), uses_[b], b);
    });
    if (fits(best)) {
      ++uses_[best];
      return best;
    }
  }
  return std::nullopt;
}

std::string Neighbourhood::name_of(NodeIndex nic) const {
  const auto ports = ports_.find(nic);
  if (ports == ports_.end()) {
    return (*nodes_)[nic].name;
  }
  std::string names;
  for (const RdmaPort& port : ports->second) {
    if (port.works) {
      names.append(names.empty() ? "" : ",").append(port.name);
    }
  }
  return names;
}

std::vector<NodeIndex> Neighbourhood::next_ring(const std::vector<NodeIndex>& ring, std::set<NodeIndex>& seen) const {
  std::vector<NodeIndex> next;
  for (const NodeIndex node : ring) {
    for (const Adjacency::Entry& entry : inside_hosts_.at(node)) {
      if (!is_accelerator((*nodes_)[entry.to].kind) && seen.insert(entry.to).second) {
        next.push_back(entry.to);
      }
    }
  }
  return next;
}

}  // namespace topoplan::planner::placement
