// Maximum flow, found backwards from the sink: Dinic's algorithm, searching only as far as it takes to find enough
// supply. Where supply is near, the cost does not depend on the size of the network.
#pragma once

#include <vector>

#include "model/graph/network.hpp"

namespace topoplan::inline model::inline graph {

class PullFlow {
 public:
  /// `supply` is what each node can give.
  PullFlow(const Network& network, std::vector<double> supply);

  /// Whether one unit can reach `sink` when each arc carries its capacity for `time`.
  bool fills(NodeIndex sink, double time);
  /// After a failure: the sink's side of a minimum cut.
  [[nodiscard]] const std::vector<NodeIndex>& starved() const { return reached_; }
  [[nodiscard]] bool is_starved(NodeIndex node) const { return level_[node] != absent; }

  void supply_without_limit(NodeIndex node) { supply_[node] = infinity; }

 private:
  /// A way to bring flow to a node: along an arc into it, or by cancelling flow on an arc out of it.
  struct Inlet {
    ArcIndex arc;
    NodeIndex neighbour;
    double room;
    double sign;
  };
  struct Request {
    NodeIndex node;
    double wanted;
    double received;
  };

  [[nodiscard]] std::size_t inlet_count(NodeIndex node) const;
  [[nodiscard]] Inlet inlet(NodeIndex node, std::size_t number) const;
  /// Labels nodes by distance until `enough` supply is in sight. False if there is none.
  bool survey(NodeIndex sink, double enough);
  double pull(NodeIndex sink, double wanted);
  void request(NodeIndex node, double wanted);

  const Network& network_;
  double time_ = 0;
  std::vector<double> supply_;
  std::vector<double> drawn_;
  std::vector<double> flow_;
  std::vector<NodeIndex> drawn_from_;
  std::vector<ArcIndex> flowing_;
  std::vector<std::uint32_t> level_;
  std::vector<std::uint32_t> next_inlet_;
  std::vector<NodeIndex> reached_;
  std::vector<Request> requests_;
};

}  // namespace topoplan::inline model::inline graph
