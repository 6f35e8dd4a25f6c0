#include "advise/predict/layers.hpp"

namespace topoplan::advise::prediction {
namespace {

RankGroups groups_of(Tier tier, const std::vector<NodeIndex>& ranks) {
  std::vector<Nodes> members = tier.members();
  std::vector<RankGroup> groups;
  for (Nodes& own : tier.split(ranks)) {
    groups.push_back({std::move(own), std::move(members[groups.size()])});
  }
  return {std::move(groups), std::move(tier)};
}

}  // namespace

Layers::Layers(const Topology& whole, const std::vector<NodeIndex>& ranks)
    : topology(whole),
      graph(whole, ranks),
      structure(whole, ranks),
      scale_up(graph.arcs().size()),
      host(graph.arcs().size()),
      network(graph.arcs().size()),
      pcie(graph.arcs().size()),
      domains(groups_of(structure.domains(), ranks)),
      nodes(groups_of(structure.islands(), ranks)) {
  require_reachable(topology, graph, 0, false);
  if (!graph.symmetric()) {
    require_reachable(topology, graph.reversed(), 0, true);
  }
  for (const Link& link : topology.links()) {
    const Layer layer = structure.layer(link);
    if (layer == Layer::unused || !link.bandwidth) {
      continue;
    }
    std::vector<double>& inside = layer == Layer::host ? host : scale_up;
    for (const ArcIndex arc :
         {graph.find(link.from, link.to), link.directed ? absent : graph.find(link.to, link.from)}) {
      if (arc != absent) {
        (layer == Layer::network ? network : inside)[arc] += link.bandwidth.value().bytes_per_second();
        pcie[arc] = pcie[arc] || link.kind == LinkKind::pcie;
      }
    }
  }
}

}  // namespace topoplan::advise::prediction
