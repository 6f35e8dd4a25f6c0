// When the links are busy during a simulated schedule, in a fixed number of time slices.
#pragma once

#include <array>
#include <vector>

#include "topoplan/plan.hpp"

namespace topoplan::write::reporting {

/// One direction of a link, or the mean of several.
struct Lane {
  static constexpr std::size_t slices = 240;
  /// The share of each slice that is spent sending.
  using Shares = std::array<double, slices>;

  NodeIndex from = 0;  ///< Of the first, if it stands for several.
  NodeIndex to = 0;
  bool limiting = false;  ///< It is part of the plan's bottleneck.
  Shares reducing{};
  Shares copying{};

  [[nodiscard]] double busy() const;
};

/// Links of one kind and rate between the same kinds of node.
struct LinkSort {
  LinkKind kind = LinkKind::unknown;
  Bandwidth bandwidth{};
  std::size_t count = 0;
  Lane mean{};
  std::vector<Lane> examples{};  ///< The busiest, in the order of their ends.
};

struct Activity {
  Bytes size{};
  std::string algorithm{};
  std::string description{};
  std::size_t steps = 0;
  Duration time{};
  std::vector<LinkSort> sorts{};  ///< The busiest first.
  std::size_t links_left_out = 0;
};

/// Of `plan`, which is in the `sweep` of rising sizes. If it has too many steps, then of the largest size before it
/// that has not, with the same algorithm if possible. Throws Error if there is none.
Activity activity_of(const Topology& topology, const std::vector<Plan>& sweep, const Plan& plan);

}  // namespace topoplan::write::reporting
