#include "advise/predict/layers.hpp"

#include <algorithm>

namespace topoplan::advise::prediction {
namespace {

enum class Layer : std::uint8_t { scale_up, host, network };

Layer layer_of(const Link& link, const Node& from, const Node& to, bool several_hosts) {
  const auto touches = [&](NodeKind kind) { return from.kind == kind || to.kind == kind; };
  const bool vague = link.kind == LinkKind::other || link.kind == LinkKind::unknown;
  if (link.kind == LinkKind::network || (vague && several_hosts && from.host != to.host)) {
    return Layer::network;
  }
  return link.kind == LinkKind::pcie || link.kind == LinkKind::shared_memory || touches(NodeKind::cpu) ||
                 touches(NodeKind::nic)
             ? Layer::host
             : Layer::scale_up;
}

template <typename Joins>
RankGroups group_ranks(const Network& graph, const Joins& joins) {
  RankGroups result{{}, std::vector<std::uint32_t>(graph.node_count(), absent)};
  for (const NodeIndex rank : graph.ranks()) {
    if (result.group_of[rank] == absent) {
      const auto number = static_cast<std::uint32_t>(result.groups.size());
      std::vector<NodeIndex>& members = result.groups.emplace_back().members;
      const auto visit = [&](NodeIndex node) {
        if (result.group_of[node] == absent) {
          result.group_of[node] = number;
          members.push_back(node);
        }
      };
      visit(rank);
      for (std::size_t next = 0; next < members.size(); ++next) {  // NOLINT(modernize-loop-convert): it grows.
        for (const ArcIndex arc : graph.out(members[next])) {
          if (joins(arc)) {
            visit(graph.arc(arc).to);
          }
        }
      }
    }
    result.groups[result.group_of[rank]].ranks.push_back(rank);
  }
  return result;
}

}  // namespace

Layers::Layers(const Topology& whole, const std::vector<NodeIndex>& ranks)
    : topology(whole),
      graph(whole, ranks),
      scale_up(graph.arcs().size()),
      host(graph.arcs().size()),
      network(graph.arcs().size()),
      pcie(graph.arcs().size()) {
  require_reachable(topology, graph, 0, false);
  if (!graph.symmetric()) {
    require_reachable(topology, graph.reversed(), 0, true);
  }
  const auto& all = topology.nodes();
  const bool several_hosts =
      std::any_of(ranks.begin(), ranks.end(), [&](NodeIndex rank) { return all[rank].host != all[ranks[0]].host; });
  for (const Link& link : topology.links()) {
    if (link.status != LinkStatus::active || !link.bandwidth) {
      continue;
    }
    const Layer layer = layer_of(link, all[link.from], all[link.to], several_hosts);
    std::vector<double>& inside = layer == Layer::host ? host : scale_up;
    for (const ArcIndex arc :
         {graph.find(link.from, link.to), link.directed ? absent : graph.find(link.to, link.from)}) {
      if (arc != absent) {
        (layer == Layer::network ? network : inside)[arc] += link.bandwidth->bytes_per_second();
        pcie[arc] = pcie[arc] || link.kind == LinkKind::pcie;
      }
    }
  }
  islands = group_ranks(graph, [&](ArcIndex arc) { return scale_up[arc] > 0; });
  nodes = group_ranks(graph, [&](ArcIndex arc) { return scale_up[arc] + host[arc] > 0; });
}

}  // namespace topoplan::advise::prediction
