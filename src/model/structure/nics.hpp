// Which NIC serves which GPU.
//
// A device takes the nearest of its host's best NICs and, of equally near ones, the one that is used least. The best
// are those that work and, where the host has such NICs, reach another host of the job, do RDMA, and are not so slow
// that they must be for management. `doctor` judges this pairing, and `place` hands it to the launcher.
#pragma once

#include <unordered_map>

#include "model/structure/hosts.hpp"
#include "model/structure/seats.hpp"
#include "model/structure/structure.hpp"

namespace topoplan::inline model::inline structure {

/// The rate up to which a port is taken to be for management.
inline constexpr Bandwidth management_rate = 10_Gbps;

/// What a NIC's links say of it.
struct Nic {
  std::optional<Bandwidth> slot_rate;  ///< Zero if its link to the host is down.
  std::optional<Bandwidth> port_rate;  ///< That of its fastest working port.
  std::optional<Bandwidth> total_rate;
  bool is_seated = false;  ///< A link to its host works.
  bool is_cabled = false;
  bool is_up = false;
  bool has_idle_port = false;

  [[nodiscard]] bool is_down() const { return is_cabled && !is_up; }
  /// Whether it carries no collectives by design, as one for storage does.
  [[nodiscard]] bool is_idle() const { return has_idle_port && !is_up; }
};

/// What a device's traffic passes on the way to a NIC, nearest first.
enum class NicReach : std::uint8_t { same_switch, same_cpu, other_cpu };

struct Pairing {
  NodeIndex device = 0;
  NodeIndex nic = 0;
  NicReach reach = NicReach::other_cpu;
};

class Nics {
 public:
  /// Refers to the topology.
  explicit Nics(const Topology& topology);

  [[nodiscard]] const Seat& seat(NodeIndex node) const { return seats_[node]; }
  /// Any other node is like a NIC without links.
  [[nodiscard]] Nic at(NodeIndex nic) const {
    const auto found = nics_.find(nic);
    return found == nics_.end() ? Nic() : found->second;
  }

  /// The host's NICs less those that are idle, down, or so slow that they must be for management.
  [[nodiscard]] Nodes compute_nics(const Host& host) const;
  /// The best NICs of each host of the job.
  [[nodiscard]] std::vector<Nodes> best_nics(const Hosts& hosts, const Structure& structure) const;
  /// Gives each of a host's devices one of these NICs, if there are any.
  [[nodiscard]] std::vector<Pairing> pair_up(const Nodes& devices, const Nodes& nics) const;

  /// The NICs that only a CPU joins to the host's ranks, provided that each rank has a NIC of its own under its PCIe
  /// switches, and those are together no slower than any far one. While ranks have to share NICs, a far one still adds
  /// bandwidth.
  [[nodiscard]] Nodes far_nics(const Host& host) const;

 private:
  const Topology* topology_;
  std::vector<Seat> seats_;
  std::unordered_map<NodeIndex, Nic> nics_;
};

}  // namespace topoplan::inline model::inline structure
