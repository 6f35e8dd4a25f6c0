// A topology sorted into hosts, PCIe trees and islands, which is what the checks ask about. Built in linear time.
#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/hardware.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::advise::diagnosis {

using Nodes = std::vector<NodeIndex>;

struct Host {
  std::string_view name;
  Nodes accelerators{};
  Nodes ranks{};  ///< Its accelerators that are in the job, in rank order.
  Nodes nics{};
  Nodes pcie_switches{};
};

/// Where one node is.
struct Seat {
  std::vector<const Link*> links{};  ///< In any state.
  const Link* uplink = nullptr;      ///< The PCIe link towards its CPU.
  Nodes above{};                     ///< The PCIe switches on that way, nearest first.
  std::optional<NodeIndex> cpu{};
  bool coherent = false;       ///< An accelerator that reaches its CPU by NVLink or C2C.
  Nodes accelerators_below{};  ///< Of a PCIe switch.
  Nodes nics_below{};
  NodeIndex island = 0;  ///< The same for ranks that their own fabric joins, without PCIe or other accelerators.
  bool is_rank = false;
};

class Anatomy {
 public:
  /// Refers to the topology. Throws Error on an unknown or repeated rank.
  Anatomy(const Topology& topology, Nodes ranks);

  [[nodiscard]] const Topology& topology() const { return *topology_; }
  [[nodiscard]] const Nodes& ranks() const { return ranks_; }
  [[nodiscard]] const std::vector<Host>& hosts() const { return hosts_; }
  [[nodiscard]] bool job_spans_hosts() const { return job_spans_hosts_; }

  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_->nodes()[index]; }
  [[nodiscard]] const Seat& seat(NodeIndex index) const { return seats_[index]; }
  /// The id without its host's name.
  [[nodiscard]] std::string_view local_id(NodeIndex index) const;
  /// The id and, for a NIC that the system calls otherwise, that name: "mlx5_6 (nic5)".
  [[nodiscard]] std::string label(NodeIndex index) const;
  /// The first few ids, and how many more there are.
  [[nodiscard]] std::string ids(const Nodes& nodes) const;
  /// "{gpu0, gpu1}, {gpu2}".
  [[nodiscard]] std::string listed(const std::vector<Nodes>& groups) const;

  [[nodiscard]] bool in_one_island(const Nodes& ranks) const;
  /// Whether a NIC shares a PCIe switch with an accelerator.
  [[nodiscard]] bool is_beside_accelerator(NodeIndex nic) const;
  /// Whether a NIC carries no collectives by design, as one for storage does.
  [[nodiscard]] bool is_idle_nic(NodeIndex nic) const;
  /// Whether these are the idle NVLinks of a card that has no bridge, which `nvidia-smi nvlink -s` calls inactive.
  [[nodiscard]] bool is_empty_socket(const Link& link) const;
  /// That of a NIC's fastest working port.
  [[nodiscard]] std::optional<Bandwidth> port_rate(NodeIndex nic) const;
  /// The host's NICs less those that are idle, down, or so slow that they must be for management.
  [[nodiscard]] Nodes compute_nics(const Host& host) const;

 private:
  [[nodiscard]] bool has_port(NodeIndex nic, LinkStatus status) const;
  void grow_pcie_tree(NodeIndex root);
  void list_below_switches(NodeIndex device);
  void find_islands();
  void sort_into_hosts();

  const Topology* topology_;
  Nodes ranks_;
  std::vector<Seat> seats_;
  std::vector<Host> hosts_;
  bool job_spans_hosts_ = false;
};

/// The rate up to which a port is taken to be for management.
inline constexpr Bandwidth management_rate = 10_Gbps;

constexpr NodeIndex far_end(const Link& link, NodeIndex near) { return link.from == near ? link.to : link.from; }

/// Whether the model is soldered to a board that always wires it to its peers, as SXM and OAM modules are.
bool is_module(const hardware::GpuModel& model);

/// The first of the topology's warnings that starts with one of these symptoms, or null.
const std::string* symptom_in(const Topology& topology, std::initializer_list<std::string_view> symptoms);

/// The highest value that at least half of them reach. There must be one.
double usual_value(std::vector<double> values);

/// What the NICs of one make have in common: "mlx5_" for mlx5_3.
std::string_view without_number(std::string_view name);

}  // namespace topoplan::advise::diagnosis
