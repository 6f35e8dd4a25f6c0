// The ring channels that NCCL finds within a node.
#pragma once

#include <map>

#include "advise/predict/channels.hpp"
#include "advise/predict/local_routes.hpp"

namespace topoplan::advise::prediction {

/// How a node's ranks are joined, best first.
enum class Wiring : std::uint8_t { switched, direct, pcie };

struct NodeRings {
  Channels channels{};
  Wiring wiring = Wiring::switched;
  double links = infinity;  ///< NCCL's estimate of all that the weakest rank can send.
};

/// A ring over PCIe has the hop that closes it apart, since a broadcast or a ring through several nodes leaves that
/// out.
struct RingLoads {
  Loads chain;
  Loads closing;
};

class LocalRings {
 public:
  LocalRings(const Layers& layers, const SearchRules& rules, LocalRoutes& routes)
      : layers_(layers), rules_(rules), routes_(routes), place_(layers.graph.node_count(), absent) {}

  /// Adds what it takes for `bytes` to pass each hop of a ring, in equal shares on the channels. It needs two ranks.
  NodeRings lay(const LocalRanks& node, double bytes, RingLoads& loads);

 private:
  /// On the numbers of a part of the graph, so that it serves all nodes that are wired alike.
  struct Found {
    Channels channels;
    std::vector<std::pair<NodeIndex, NodeIndex>> hops;  ///< Of all rings. Empty if none was found.
    std::size_t rings = 0;
  };

  [[nodiscard]] Channels filling(double rate) const;
  Network scale_up_part(const LocalRanks& node, Nodes& nodes);
  [[nodiscard]] Found search(const Network& part) const;
  Channels lay_one_ring(const LocalRanks& node, bool both_ways, double bytes, RingLoads& loads);

  const Layers& layers_;
  const SearchRules& rules_;
  LocalRoutes& routes_;
  std::vector<std::uint32_t> place_;  // In the part that is being built.
  std::map<std::vector<double>, Found> known_;
};

}  // namespace topoplan::advise::prediction
