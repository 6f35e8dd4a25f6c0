// Lays rings onto a network's links. At a given rate each arc has a whole number of lanes, and a ring takes one each
// time that it passes.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "model/graph/network.hpp"
#include "model/graph/rings.hpp"

namespace topoplan::planner::routing {

struct LaidRing {
  Ring order;
  Path arcs;  ///< From the first rank round to it again.
};

/// By arc.
using Lanes = std::vector<std::uint32_t>;

Lanes lanes_at(const std::vector<double>& capacities, double rate);

/// With all hops sending at once.
double rate_of(const Network& network, const LaidRing& ring);

/// Routes each hop by a search from both its ends, which meet at a large switch without looking at all its ports.
/// From a large switch it first follows only the trunks, so that a hop between two such switches is cheap too.
class RingLayer {
 public:
  /// Arcs with some `scale_up` capacity are tried first, which keeps PCIe free for the hops that leave a box.
  RingLayer(const Network& network, const std::vector<double>& scale_up, bool relays);

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] bool relays() const { return relays_; }
  [[nodiscard]] bool passes(NodeIndex node) const { return relays_ || network_.forwards(node); }

  /// A short route over arcs that have a lane.
  std::optional<Path> route(Rank from, Rank to, const Lanes& lanes);
  /// Takes the lanes that it uses, and none if it fails.
  std::optional<LaidRing> lay(const Ring& order, Lanes& lanes);

 private:
  struct Side {
    std::vector<std::uint64_t> seen_in;  ///< By node: the last search that reached it.
    std::vector<ArcIndex> via;
    std::map<NodeIndex, std::vector<ArcIndex>> trunks{};  ///< Of large switches: the arcs wider than most of theirs.
    std::vector<NodeIndex> queue{};
    std::size_t next = 0;
    std::size_t work = 0;
  };

  std::optional<Path> search(NodeIndex from, NodeIndex to, const Lanes& lanes, bool scale_up_only);
  /// These return the node at which the sides meet, or `absent`.
  NodeIndex meet(NodeIndex from, NodeIndex to, const Lanes& lanes, bool scale_up_only, bool by_trunks);
  NodeIndex advance(bool forward, const Lanes& lanes, bool scale_up_only, bool by_trunks);

  const Network& network_;
  const std::vector<double>& scale_up_;
  bool relays_;
  Side ahead_;
  Side behind_;
  std::uint64_t searches_ = 0;
  bool skipped_ports_ = false;  ///< In the last search.
};

}  // namespace topoplan::planner::routing
