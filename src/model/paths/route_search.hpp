// The best routes on a topology itself, whose figures may be unknown. A link of unknown bandwidth may carry anything
// from next to nothing upwards, so an answer is known if both extremes give the same.
#pragma once

#include "model/adjacency.hpp"
#include "topoplan/query.hpp"

namespace topoplan::inline model::inline paths {

class RouteSearch {
 public:
  struct Found {
    Connection connection;
    std::optional<Duration> time;  ///< For the size that was given, if the bandwidth is known.
  };

  /// With `relays`, routes may pass any accelerator. It refers to the topology.
  RouteSearch(const Topology& topology, bool relays);

  /// Of the widest route to each target, or zero if there is none.
  [[nodiscard]] std::vector<std::optional<Bandwidth>> bandwidths(NodeIndex from,
                                                                 std::span<const NodeIndex> targets) const;
  /// The widest route or, given a size, the quickest. Of equal ones, that with the fewest relays, then the fewest hops,
  /// then the least known latency.
  [[nodiscard]] std::optional<Found> route(NodeIndex from, NodeIndex to, std::optional<Bytes> size) const;

 private:
  /// One extreme.
  class Guess;

  const Topology& topology_;
  Adjacency graph_;
  bool relays_;
  bool all_known_;
};

}  // namespace topoplan::inline model::inline paths
