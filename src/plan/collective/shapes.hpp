// Trees of the classic shapes over lists of ranks.
#pragma once

#include <span>
#include <vector>

#include "model/graph/tree.hpp"
#include "plan/collective/fabric.hpp"

namespace topoplan::planner::collectives {

enum class Shape : std::uint8_t {
  star,
  chain,
  binomial,
  binary,          ///< In list order, so that each subtree is a run of neighbours.
  binary_partner,  ///< Has as leaves the ranks that `binary` has inside.
};

class TreeBuilder {
 public:
  explicit TreeBuilder(const Wiring& wiring) : router_(wiring.router()), depth_(wiring.network.rank_count()) {}

  /// Hangs the others under the first member, which is the root or already in the tree. Throws Unsuited.
  void grow(std::span<const Rank> members, Shape shape);
  [[nodiscard]] Tree take() { return std::move(tree_); }

 private:
  void connect(Rank parent, Rank child);
  void grow_binary(Rank parent, std::span<const Rank> others, std::size_t low, std::size_t high);

  const Router& router_;
  std::vector<std::uint32_t> depth_;
  Path path_;
  Tree tree_;
};

}  // namespace topoplan::planner::collectives
