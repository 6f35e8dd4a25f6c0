// Sets of ranks, each stored once, so that a set is one number and equal sets have equal numbers.
//
// A set is a binary tree of fixed height whose leaves are 32-bit masks. A union visits only the subtrees in which both
// sets have members, and shares the others. So to gather n ranks takes O(n log n) in all, in any order and grouping.
// A fingerprint finds the set that a new one may equal, and a comparison of their trees decides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace topoplan::planner::scheduling {

using RankSet = std::uint32_t;
inline constexpr RankSet no_ranks = 0;

class RankSets {
 public:
  /// For sets drawn from 0 .. ranks - 1. `expected_unions` only sizes a cache.
  RankSets(std::size_t ranks, std::size_t expected_unions);

  RankSet only(std::size_t rank);
  /// None if the two have a rank in common.
  std::optional<RankSet> disjoint_union(RankSet a, RankSet b);
  [[nodiscard]] bool contains(RankSet set, std::size_t rank) const;
  /// The subtrees visited so far, which bounds the time.
  [[nodiscard]] std::uint64_t work() const { return work_; }
  /// The sets and subtrees kept, which bounds the memory.
  [[nodiscard]] std::size_t size() const { return sets_.size() + trees_.size(); }

 private:
  /// A place in trees_ or, at height 0, a mask. 0 is empty either way.
  using Tree = std::uint32_t;

  struct Halves {
    Tree low = 0;
    Tree high = 0;
  };
  struct Set {
    Tree tree = 0;
    std::uint32_t fingerprint = 0;  ///< The sum of its ranks' hashes.
  };
  struct Union {
    RankSet lesser = no_ranks;
    RankSet greater = no_ranks;
    RankSet result = no_ranks;
  };

  /// 0 if the two overlap. Neither may be empty.
  Tree unite(Tree a, Tree b, unsigned height);
  bool equal(Tree a, Tree b, unsigned height);
  Tree join(Halves halves);
  /// The number of a set whose new subtrees start at `first_new`. If it is known already, those are dropped.
  RankSet number_of(Set set, std::size_t first_new);

  unsigned height_ = 0;
  std::vector<Halves> trees_{Halves{}};
  std::vector<Set> sets_{Set{}};
  std::vector<RankSet> slots_;  ///< Open addressing over sets_.
  std::vector<Union> recent_;   ///< Every chunk of a pipeline repeats the same unions.
  std::uint64_t work_ = 0;
};

}  // namespace topoplan::planner::scheduling
