// In a torus, two edges at a node span a square exactly if they lie on different axes, once a ring of four is taken as
// two axes of two. So the axes through one node can be walked, and every other node is the corner of a square whose
// other three are placed already. The layout is then checked edge by edge, so a near miss cannot pass.
#include "model/structure/torus_shape.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace topoplan::inline model::inline structure {
namespace {

/// The nodes of a ring through the origin, which comes first.
using Axis = std::vector<NodeIndex>;

bool adjacent(const Adjacency& graph, NodeIndex a, NodeIndex b) { return !graph.between(a, b).empty(); }

std::optional<NodeIndex> fourth_corner(const Adjacency& graph, NodeIndex corner, NodeIndex a, NodeIndex b) {
  for (const auto& [to, link] : graph.at(a)) {
    if (to != corner && adjacent(graph, to, b)) {
      return to;
    }
  }
  return std::nullopt;
}

std::optional<NodeIndex> straight_on(const Adjacency& graph, NodeIndex previous, NodeIndex here) {
  for (const auto& [to, link] : graph.at(here)) {
    if (to != previous && !fourth_corner(graph, here, previous, to)) {
      return to;
    }
  }
  return std::nullopt;
}

/// Empty unless their lengths multiply to `count`.
std::vector<Axis> axes_through(const Adjacency& graph, NodeIndex origin, std::size_t count) {
  std::vector<Axis> axes;
  for (const Adjacency::Entry& first : graph.at(origin)) {
    if (std::any_of(axes.begin(), axes.end(), [&](const Axis& axis) { return axis.back() == first.to; })) {
      continue;
    }
    Axis axis{origin, first.to};
    while (axis.size() <= count) {
      const auto next = straight_on(graph, axis[axis.size() - 2], axis.back());
      if (next.value_or(origin) == origin) {
        break;
      }
      axis.push_back(next.value());
    }
    if (count % axis.size() != 0) {
      return {};
    }
    count /= axis.size();
    axes.push_back(std::move(axis));
  }
  return count == 1 ? axes : std::vector<Axis>();
}

/// The node at each position, the first axis varying fastest. Empty if a square is missing.
std::vector<NodeIndex> lay_out(const Adjacency& graph, const std::vector<Axis>& axes) {
  std::vector<NodeIndex> layout{axes.front().front()};
  // For each position, the distance to a neighbour that was placed before it.
  std::vector<std::size_t> back{0};
  for (const Axis& axis : axes) {
    const std::size_t stride = layout.size();
    for (std::size_t position = stride; position < stride * axis.size(); ++position) {
      const std::size_t within = back[position % stride];
      const std::optional<NodeIndex> node = within == 0
                                                ? axis[position / stride]
                                                : fourth_corner(graph, layout[position - stride - within],
                                                                layout[position - stride], layout[position - within]);
      if (!node) {
        return {};
      }
      layout.push_back(*node);
      back.push_back(stride);
    }
  }
  return layout;
}

bool has_every_edge(const Adjacency& graph, const std::vector<Axis>& axes, const std::vector<NodeIndex>& layout) {
  std::size_t stride = 1;
  for (const Axis& axis : axes) {
    const std::size_t block = stride * axis.size();
    for (std::size_t position = 0; position < layout.size(); ++position) {
      const std::size_t next = position - position % block + (position + stride) % block;
      if (!adjacent(graph, layout[position], layout[next])) {
        return false;
      }
    }
    stride = block;
  }
  return true;
}

}  // namespace

std::optional<TorusLayout> find_torus(const Adjacency& graph, std::span<const NodeIndex> nodes) {
  // Each axis at least doubles the nodes and adds at most two neighbours.
  const std::size_t degree = graph.at(nodes.front()).size();
  if (degree > 2 * static_cast<std::size_t>(std::bit_width(nodes.size())) ||
      std::any_of(nodes.begin(), nodes.end(), [&](NodeIndex node) { return graph.at(node).size() != degree; })) {
    return std::nullopt;
  }
  const std::vector<Axis> axes = axes_through(graph, nodes.front(), nodes.size());
  std::size_t torus_degree = 0;
  for (const Axis& axis : axes) {
    torus_degree += axis.size() == 2 ? 1 : 2;
  }
  if (axes.empty() || torus_degree != degree) {
    return std::nullopt;
  }
  std::vector<NodeIndex> layout = lay_out(graph, axes);
  if (layout.empty() || !has_every_edge(graph, axes, layout)) {
    return std::nullopt;
  }
  TorusLayout torus{{}, layout};
  for (const Axis& axis : axes) {
    torus.sides.push_back(axis.size());
  }
  std::sort(layout.begin(), layout.end());
  return std::adjacent_find(layout.begin(), layout.end()) == layout.end() ? std::optional(std::move(torus))
                                                                          : std::nullopt;
}

}  // namespace topoplan::inline model::inline structure
