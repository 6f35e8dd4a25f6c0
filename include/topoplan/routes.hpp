// The best route, ring and tree on a topology. docs/reference/routes.md defines each and says when it is exact.
//
//   const Topology box = load("dgx1-v100");
//   const Route route = best_route(box, "gpu0", "gpu7", 1_GiB);
//   const Rings rings = best_rings(box, box.default_ranks());  // Six run side by side.
//   const SpanningTree tree = widest_tree(box, box.default_ranks());
//
// Each throws Error on an unknown or unreachable device. The last two need the bandwidth of every link they could use.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "topoplan/query.hpp"

namespace topoplan {

struct Route : Connection {
  std::vector<NodeIndex> relays;  ///< The accelerators on the way that do not forward, and so have to send again.
  /// For the size that was asked about. As in a plan, an unknown latency counts as none.
  std::optional<Duration> time;
};

/// The widest route or, given a size, the quickest. Any accelerator may relay.
Route best_route(const Topology& topology, NodeRef from, NodeRef to, std::optional<Bytes> size = std::nullopt);

struct DeviceRing {
  std::vector<NodeIndex> order;  ///< Each device once, starting with the first that was given.
  std::vector<NodeIndex> route;  ///< Every node passed, from that device round to it again.
};

struct Rings {
  DeviceRing best;
  Bandwidth bandwidth;   ///< Of `best` alone, with all its hops sending at once. Infinite for one device.
  bool optimal = false;  ///< Proven: no ring is faster.
  bool relayed = false;  ///< No ring was found without devices that relay.

  std::vector<DeviceRing> side_by_side;
  Bandwidth bandwidth_each;  ///< Of each of those.
  bool most = false;         ///< Proven: no more of them fit.
};

Rings best_rings(const Topology& topology, const std::vector<NodeIndex>& devices);

struct TreeRequest {
  std::optional<NodeIndex> root{};  ///< By default, the one with the best tree.
  bool reduce = false;              ///< Data flows towards the root, which matters only on one-way links.
};

struct SpanningTree {
  struct Member {
    NodeIndex device = 0;
    std::optional<NodeIndex> parent;
    std::vector<NodeIndex> children;
  };

  NodeIndex root = 0;
  std::vector<Member> members;  ///< In the order of the devices given.
  std::size_t depth = 1;        ///< The devices on the longest way from the root.
  Bandwidth bandwidth;          ///< Of the narrowest edge. Infinite for one device.
  Bandwidth shared_bandwidth;   ///< With all edges sending at once over the links that they share.
  bool optimal = true;          ///< False if there were too many roots to rule out a better one.
};

/// The tree whose narrowest edge is widest and, of those, the shallowest.
SpanningTree widest_tree(const Topology& topology, const std::vector<NodeIndex>& devices,
                         const TreeRequest& request = {});

}  // namespace topoplan
