#include "plan/collective/layers.hpp"

#include <algorithm>

namespace topoplan::planner::collectives {
namespace {

Tier renumbered(const Tier& tier, const Network& network) {
  Tier result{std::vector<std::uint32_t>(tier.group.size()), tier.group_count};
  for (NodeIndex node = 0; node < network.node_count(); ++node) {
    result.group[node] = tier.group[network.original(node)];
  }
  return result;
}

}  // namespace

Layers::Layers(const Topology& topology, const Network& network) {
  const Structure structure(topology, original_ranks(network));
  domains_ = renumbered(structure.domains(), network);
  islands_ = renumbered(structure.islands(), network);
}

std::vector<bool> Layers::scale_up_arcs(const Network& network) const {
  std::vector<bool> marks;
  marks.reserve(network.arcs().size());
  for (const Arc& arc : network.arcs()) {
    marks.push_back(of(arc) == Layer::scale_up);
  }
  return marks;
}

bool joins_all_ranks(const Network& network) {
  const auto reached = [](const Network& links) {
    const std::vector<std::uint32_t> hops = links.hops_from(std::span(links.ranks()).first(1));
    return std::ranges::none_of(links.ranks(), [&](NodeIndex rank) { return hops[rank] == absent; });
  };
  return reached(network) && (network.symmetric() || reached(network.reversed()));
}

std::vector<NodeIndex> original_ranks(const Network& network) {
  std::vector<NodeIndex> ranks(network.rank_count());
  std::ranges::transform(network.ranks(), ranks.begin(), [&](NodeIndex rank) { return network.original(rank); });
  return ranks;
}

}  // namespace topoplan::planner::collectives
