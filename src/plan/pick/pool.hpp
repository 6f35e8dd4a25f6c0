// The free devices in their nested groups, and compact ways to take some. No call looks at the whole network again.
#pragma once

#include <tuple>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::planner::picking {

/// Ranks of the pool's network, sorted.
using Choice = std::vector<Rank>;

/// Less is better. Each list has the direct links' capacity, then the pairs in one group for each tier, inmost first.
struct Fit {
  std::vector<double> kept;  ///< Within the choice, negated.
  std::vector<double> lost;  ///< To the devices that stay free.
  double cables = 0;         ///< The capacity of its hosts' NICs for each rank, negated; none if it has one host.

  bool operator<(const Fit& other) const {
    return std::tie(kept, cables, lost) < std::tie(other.kept, other.cables, other.lost);
  }
};

class Pool {
 public:
  /// The network's ranks are the free devices.
  explicit Pool(const Network& network);

  /// The same groups with only these members.
  [[nodiscard]] Pool only(const Choice& kept) const;

  [[nodiscard]] Fit fit(const Choice& choice) const;
  /// Choices that fill whole groups, one or more from each group that is large enough, as far as the work allows.
  [[nodiscard]] std::vector<Choice> compact_choices(std::size_t count) const;
  /// The same number from the same inmost groups, but as evenly as they allow.
  [[nodiscard]] Choice levelled(const Choice& choice) const;
  /// The other devices of the inmost groups that the choice has a part of.
  [[nodiscard]] Choice neighbours(const Choice& choice) const;

 private:
  struct Level {
    std::vector<std::uint32_t> group;  // For each rank.
    std::vector<Choice> members;
  };

  [[nodiscard]] Choice pack(std::size_t level, std::uint32_t group, std::size_t count, std::size_t seed) const;
  void grow(const Choice& members, std::size_t count, std::size_t seed, Choice& choice) const;

  const Network& network_;
  std::vector<Level> levels_;  // Inmost first; the last has everything in one group.
};

}  // namespace topoplan::planner::picking
