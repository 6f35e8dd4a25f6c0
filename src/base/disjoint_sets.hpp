#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

namespace topoplan::inline base {

/// Union-find over the numbers below `size`: which of them have been joined so far.
class DisjointSets {
 public:
  explicit DisjointSets(std::size_t size) : parent_(size) { std::iota(parent_.begin(), parent_.end(), 0); }

  /// Whether they were apart.
  bool join(std::uint32_t a, std::uint32_t b) {
    const std::uint32_t from = of(a);
    parent_[from] = of(b);
    return parent_[from] != from;
  }
  /// The same member for all members of a set.
  std::uint32_t of(std::uint32_t member) {
    while (parent_[member] != member) {
      member = parent_[member] = parent_[parent_[member]];
    }
    return member;
  }

 private:
  std::vector<std::uint32_t> parent_;
};

}  // namespace topoplan::inline base
