// Lays a given order of ranks onto a network's lanes.
#pragma once

#include <optional>
#include <vector>

#include "model/graph/network.hpp"
#include "model/graph/rings.hpp"
#include "model/paths/short_routes.hpp"

namespace topoplan::planner::routing {

/// With all hops sending at once.
double rate_of(const Network& network, const LaidRing& ring);

class RingLayer {
 public:
  /// Arcs with some `scale_up` capacity are tried first, which keeps PCIe free for the hops that leave a box.
  RingLayer(const Network& network, const std::vector<double>& scale_up, bool relays)
      : network_(network), scale_up_(scale_up), relays_(relays), routes_(network, relays) {}

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] bool relays() const { return relays_; }
  [[nodiscard]] Passing passing() const { return relays_ ? Passing::anything : Passing::forwarders; }

  /// A short route over arcs that have a lane.
  std::optional<Path> route(Rank from, Rank to, const Lanes& lanes);
  /// Takes the lanes that it uses, and none if it fails.
  std::optional<LaidRing> lay(const Ring& order, Lanes& lanes);

 private:
  const Network& network_;
  const std::vector<double>& scale_up_;
  bool relays_;
  ShortRoutes routes_;
};

}  // namespace topoplan::planner::routing
