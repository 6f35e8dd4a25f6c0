// All that the model needs to know of a topology and its ranks. Rates are nominal, in bytes per second.
#pragma once

#include <cstdint>
#include <vector>

#include "advise/predict/generation.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::advise::prediction {

/// What two devices' traffic passes in a PCIe tree, nearest first.
enum class Reach : std::uint8_t { switches, cpu, sockets };

/// A node is what NCCL calls one: an island of model/structure/structure.hpp. Each rate is that of the worst node.
struct Summary {
  Devices devices{};
  Transport transport = Transport::rdma;

  std::size_t ranks = 1;
  std::size_t nodes = 1;
  std::size_t most_in_node = 1;
  std::size_t most_in_host = 1;
  std::size_t most_domains = 1;  ///< In one node. With several, PCIe joins them.

  /// Inside a node: the sum of the rings that fit, and what each rank can send when all exchange with all.
  double ring_rate = 0;
  double exchange_rate = 0;
  bool switched = true;
  bool nvls = true;
  Reach between_domains = Reach::switches;

  /// Out of a node: towards one other node, and towards all at once.
  double network_rate = 0;
  double network_exchange_rate = 0;
  bool gpu_direct = true;  ///< No CPU's PCIe root lies between the GPUs and their NICs.
};

/// Throws Error as Predictor's constructor does. Takes a few small flows for each node and one across the network.
Summary summarize(const Topology& topology, const std::vector<NodeIndex>& ranks);

}  // namespace topoplan::advise::prediction
