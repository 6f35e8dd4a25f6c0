// The way that NCCL sends from one rank to another of the same node.
#pragma once

#include "advise/predict/layers.hpp"
#include "model/paths/short_routes.hpp"
#include "model/structure/seats.hpp"

namespace topoplan::advise::prediction {

class LocalRoutes {
 public:
  /// Without peer access, what goes over PCIe is staged in the memory of a CPU.
  explicit LocalRoutes(const Layers& layers)
      : layers_(layers),
        search_(layers.graph, true),
        seats_(layers.devices.peer_access ? std::vector<Seat>() : find_seats(layers.topology)) {}

  /// Over their own link, striped over the switches, relayed by ranks of their communicator or, failing all those, over
  /// PCIe. Throws Error if there is no way.
  void send(NodeIndex from, NodeIndex to, double bytes, Loads& loads);
  /// Each rank sends `bytes` in all, in equal parts to the next `peers` ranks.
  void send_shifted(const Nodes& ranks, std::size_t peers, double bytes, Loads& loads);
  /// Evenly over all of a rank's scale-up links.
  void stripe(NodeIndex rank, double bytes, Loads& loads) const;
  /// For ordering a ring: NVLink is nearest, and then what passes the fewest CPUs and links.
  double distance(NodeIndex from, NodeIndex to);

  /// Whether anything that was sent over PCIe passed a CPU.
  [[nodiscard]] bool passed_a_cpu() const { return passed_a_cpu_; }

 private:
  /// These leave the route in `path_`.
  bool find(NodeIndex from, NodeIndex to, Layer layer, std::uint32_t communicator);
  bool find_over_pcie(NodeIndex from, NodeIndex to);

  bool send_through_switches(NodeIndex from, NodeIndex to, double bytes, Loads& loads);
  [[nodiscard]] std::size_t cpus_on_path() const;

  const Layers& layers_;
  ShortRoutes search_;
  Path path_;
  std::vector<Seat> seats_;  // Only without peer access.
  bool passed_a_cpu_ = false;
};

}  // namespace topoplan::advise::prediction
