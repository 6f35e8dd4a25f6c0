#include "plan/schedule/rank_sets.hpp"

#include <algorithm>
#include <bit>

#include "base/random.hpp"

namespace topoplan::planner::scheduling {
namespace {

constexpr std::size_t ranks_per_leaf = 32;
constexpr std::size_t first_slots = 64;
constexpr std::size_t most_recent_unions = std::size_t{1} << 16U;

}  // namespace

RankSets::RankSets(std::size_t ranks, std::size_t expected_unions)
    : slots_(first_slots), recent_(std::bit_ceil(std::min(expected_unions, most_recent_unions))) {
  while ((ranks_per_leaf << height_) < ranks) {
    ++height_;
  }
}

RankSet RankSets::only(std::size_t rank) {
  const std::size_t first_new = trees_.size();
  Tree tree = Tree{1} << (rank % ranks_per_leaf);
  for (unsigned level = 0; level < height_; ++level) {
    const bool high = ((rank / ranks_per_leaf >> level) & 1U) != 0;
    tree = join(high ? Halves{0, tree} : Halves{tree, 0});
  }
  return number_of({tree, static_cast<std::uint32_t>(scramble(rank + 1))}, first_new);
}

std::optional<RankSet> RankSets::disjoint_union(RankSet a, RankSet b) {
  if (a == no_ranks || b == no_ranks) {
    return a | b;
  }
  const auto [lesser, greater] = std::minmax(a, b);
  Union& recent = recent_[scramble(std::uint64_t{lesser} << 32U | greater) & (recent_.size() - 1)];
  if (recent.lesser != lesser || recent.greater != greater) {
    const std::size_t first_new = trees_.size();
    const Tree tree = unite(sets_[a].tree, sets_[b].tree, height_);
    if (tree == 0) {
      trees_.resize(first_new);
      return std::nullopt;
    }
    recent = {lesser, greater, number_of({tree, sets_[a].fingerprint + sets_[b].fingerprint}, first_new)};
  }
  return recent.result;
}

bool RankSets::contains(RankSet set, std::size_t rank) const {
  Tree tree = sets_[set].tree;
  for (unsigned level = height_; level-- > 0;) {
    const bool high = ((rank / ranks_per_leaf >> level) & 1U) != 0;
    tree = high ? trees_[tree].high : trees_[tree].low;
  }
  return ((tree >> (rank % ranks_per_leaf)) & 1U) != 0;
}

RankSets::Tree RankSets::unite(Tree a, Tree b, unsigned height) {
  if (height == 0) {
    return (a & b) == 0 ? a | b : 0;
  }
  Halves sum;
  for (const auto half : {&Halves::low, &Halves::high}) {
    const Tree left = trees_[a].*half;
    const Tree right = trees_[b].*half;
    sum.*half = left == 0 || right == 0 ? left | right : unite(left, right, height - 1);
    if (sum.*half == 0 && left != 0) {
      return 0;
    }
  }
  return join(sum);
}

bool RankSets::equal(Tree a, Tree b, unsigned height) {
  if (a == b || a == 0 || b == 0 || height == 0) {
    return a == b;
  }
  ++work_;
  return equal(trees_[a].low, trees_[b].low, height - 1) && equal(trees_[a].high, trees_[b].high, height - 1);
}

RankSets::Tree RankSets::join(Halves halves) {
  ++work_;
  trees_.push_back(halves);
  return static_cast<Tree>(trees_.size() - 1);
}

RankSet RankSets::number_of(Set set, std::size_t first_new) {
  if (2 * sets_.size() > slots_.size()) {
    slots_.assign(2 * slots_.size(), no_ranks);
    for (RankSet known = 1; known < sets_.size(); ++known) {
      std::size_t place = sets_[known].fingerprint;
      while (slots_[place & (slots_.size() - 1)] != no_ranks) {
        ++place;
      }
      slots_[place & (slots_.size() - 1)] = known;
    }
  }
  for (std::size_t place = set.fingerprint;; ++place, ++work_) {
    RankSet& slot = slots_[place & (slots_.size() - 1)];
    if (slot == no_ranks) {
      sets_.push_back(set);
      return slot = static_cast<RankSet>(sets_.size() - 1);
    }
    if (sets_[slot].fingerprint == set.fingerprint && equal(sets_[slot].tree, set.tree, height_)) {
      trees_.resize(first_new);
      return slot;
    }
  }
}

}  // namespace topoplan::planner::scheduling
