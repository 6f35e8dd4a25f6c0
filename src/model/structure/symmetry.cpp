#include "model/structure/symmetry.hpp"

#include <algorithm>

namespace topoplan::inline model::inline structure {

std::optional<TorusLayout> find_uniform_torus(const Topology& topology, const Network& network) {
  const auto first_links = network.out(network.ranks().front());
  if (std::none_of(first_links.begin(), first_links.end(),
                   [&](ArcIndex a) { return network.is_rank(network.arc(a).to); })) {
    return std::nullopt;
  }
  const auto direct = [&](const Link& link) {
    return link.status == LinkStatus::active && network.is_rank(network.node_for(link.from)) &&
           network.is_rank(network.node_for(link.to));
  };
  std::vector<NodeIndex> ranks;
  for (const NodeIndex rank : network.ranks()) {
    ranks.push_back(network.original(rank));
  }
  auto torus = network.symmetric() ? find_torus(Adjacency::of_shape(topology, direct), ranks) : std::nullopt;
  if (!torus) {
    return std::nullopt;
  }
  for (NodeIndex& node : torus->nodes) {
    node = network.node_for(node);
  }
  std::size_t stride = 1;
  for (const std::size_t side : torus->sides) {
    const Arc& first = network.arc(network.find(torus->nodes[0], torus->nodes[stride]));
    const std::size_t block = stride * side;
    for (std::size_t position = 0; position < torus->nodes.size(); ++position) {
      const std::size_t next = position - position % block + (position + stride) % block;
      const Arc& arc = network.arc(network.find(torus->nodes[position], torus->nodes[next]));
      if (arc.capacity != first.capacity || arc.latency != first.latency) {
        return std::nullopt;
      }
    }
    stride = block;
  }
  return torus;
}

}  // namespace topoplan::inline model::inline structure
