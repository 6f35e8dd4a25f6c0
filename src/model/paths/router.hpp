// The best single-step route between any two ranks, without a table of all pairs.
//
// Each rank has a label of the hubs that it can send to, and one of those it can receive from; a route joins the two at
// their cheapest common hub. A route's cost is the sum of 1 / capacity. On a small network the routes are the cheapest
// there are. On a large one they climb away from the ranks and then descend, which keeps labels to a few entries.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline paths {

class Router {
 public:
  explicit Router(const Network& network);

  /// The mean number of hubs in a label, from a few ranks. Building, and finding a hub, take time in proportion.
  static double sample_label_size(const Network& network);

  /// Where the route turns, or `absent` if there is none that passes only nodes that forward.
  [[nodiscard]] NodeIndex hub(Rank from, Rank to) const;
  /// These append to `path`, and return false if there is no such route.
  bool route(Rank from, Rank to, Path& path) const;
  bool up(Rank from, NodeIndex hub, Path& path) const;
  bool down(NodeIndex hub, Rank to, Path& path) const;

  /// Whether both of those exist.
  [[nodiscard]] bool serves(NodeIndex hub, Rank rank) const {
    return sending_.find(rank, hub) != nullptr && receiving_.find(rank, hub) != nullptr;
  }
  /// The cheapest of the hubs above a rank that `accept` takes, or `absent`.
  [[nodiscard]] NodeIndex nearest_hub(Rank rank, const std::function<bool(NodeIndex)>& accept) const;

 private:
  struct Entry {
    NodeIndex hub;
    ArcIndex arc;  ///< The one that touches the hub.
    std::uint64_t cost : 44;
    std::uint64_t nearer : 20;  ///< The place in the label of that arc's other end.
  };
  struct Labels {
    std::vector<std::size_t> first{0};
    std::vector<Entry> entries;

    [[nodiscard]] std::span<const Entry> of(Rank rank) const {
      return std::span(entries).subspan(first[rank], first[rank + 1] - first[rank]);
    }
    [[nodiscard]] const Entry* find(Rank rank, NodeIndex hub) const;
  };
  class Search;

  void seat_ranks();

  const Network& network_;
  const std::vector<std::uint32_t>& level_;
  Labels sending_;
  Labels receiving_;
  std::vector<std::uint32_t> seat_;  // Spreads the ranks under one switch over its equal uplinks.
};

}  // namespace topoplan::inline model::inline paths
