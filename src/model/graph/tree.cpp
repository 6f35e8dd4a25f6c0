#include "model/graph/tree.hpp"

#include <unordered_map>

namespace topoplan::inline model::inline graph {

std::vector<std::uint32_t> Tree::heights(const Network& network) const {
  std::vector<std::uint32_t> heights(edge_count());
  std::unordered_map<NodeIndex, std::uint32_t> below;
  for (std::size_t edge = edge_count(); edge-- > 0;) {
    heights[edge] = below[network.arc(path(edge).back()).to] + 1;
    std::uint32_t& above = below[network.arc(path(edge).front()).from];
    above = std::max(above, heights[edge]);
  }
  return heights;
}

}  // namespace topoplan::inline model::inline graph
