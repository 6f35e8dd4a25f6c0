#include "plan/collective/shapes.hpp"

#include <algorithm>
#include <bit>

#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

void TreeBuilder::connect(Rank parent, Rank child) {
  path_.clear();
  if (!router_.route(parent, child, path_)) {
    throw Unsuited(no_route);
  }
  tree_.add_edge(path_, depth_[parent]);
  depth_[child] = depth_[parent] + 1;
}

/// Places count from 1, and the top of a run is the one with the most trailing zeros, so odd places are leaves.
void TreeBuilder::grow_binary(Rank parent, std::span<const Rank> others, std::size_t low, std::size_t high) {
  if (low <= high) {
    const std::size_t top = high & ~(std::bit_floor((low - 1) ^ high) - 1);
    connect(parent, others[top - 1]);
    grow_binary(others[top - 1], others, low, top - 1);
    grow_binary(others[top - 1], others, top + 1, high);
  }
}

void TreeBuilder::grow(std::span<const Rank> members, Shape shape) {
  if (members.size() < 2) {
    return;
  }
  if (shape == Shape::binary || shape == Shape::binary_partner) {
    std::vector<Rank> others(members.begin() + 1, members.end());
    std::rotate(others.begin(), shape == Shape::binary ? others.begin() : others.end() - 1, others.end());
    grow_binary(members.front(), others, 1, others.size());
  } else if (shape == Shape::binomial) {
    for (std::size_t gap = std::bit_floor(members.size() - 1); gap > 0; gap /= 2) {
      for (std::size_t parent = 0; parent + gap < members.size(); parent += 2 * gap) {
        connect(members[parent], members[parent + gap]);
      }
    }
  } else {
    for (std::size_t child = 1; child < members.size(); ++child) {
      connect(members[shape == Shape::star ? 0 : child - 1], members[child]);
    }
  }
}

}  // namespace topoplan::planner::collectives
