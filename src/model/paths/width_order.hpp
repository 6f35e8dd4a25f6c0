// The widest routes between all pairs of ranks, in O(n log n) space.
//
// Joining links from the widest down lines the ranks up so that the widest route between two of them is as wide as the
// narrowest seam between their places. Ranks relay for each other.
#pragma once

#include <algorithm>
#include <bit>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline paths {

class WidthOrder {
 public:
  /// Which direction of a link counts. Where they differ, the two orders bound the true widths.
  enum class Direction : std::uint8_t { narrower, wider };

  /// The ranks must be connected.
  WidthOrder(const Network& network, Direction direction);

  [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(order_.size()); }
  [[nodiscard]] Rank at(std::uint32_t place) const { return order_[place]; }
  [[nodiscard]] std::uint32_t place_of(Rank rank) const { return place_[rank]; }

  /// The narrowest seam between two places, `first` not after `last`.
  [[nodiscard]] double narrowest(std::uint32_t first, std::uint32_t last) const {
    if (first == last) {
      return infinity;
    }
    const auto level = std::bit_width(last - first) - 1;
    return std::min(seams_[level][first], seams_[level][last - (1U << level)]);
  }
  [[nodiscard]] double width(Rank one, Rank other) const {
    return narrowest(std::min(place_[one], place_[other]), std::max(place_[one], place_[other]));
  }

 private:
  std::vector<Rank> order_;
  std::vector<std::uint32_t> place_;
  std::vector<std::vector<double>> seams_;  // [k][p] is the narrowest of the 2^k seams after place p.
};

}  // namespace topoplan::inline model::inline paths
