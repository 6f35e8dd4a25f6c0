// Questions about a Topology. What it does not state comes back as unknown (std::nullopt), never as zero.
//
//   const Topology box = load("dgx-h100");
//   const Connection pair = connection(box, "gpu0", "gpu5").value();  // Through nvs0, at 450 GB/s.
//   const std::optional<Duration> time = pair.transfer_time(1_GiB);
//
// Each call takes O(m log m) for m links, and bandwidth_matrix that for each row. An unknown node is an Error.
#pragma once

#include <concepts>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan {

/// A parameter that takes a node's id or its index.
class NodeRef {
 public:
  // NOLINTBEGIN(google-explicit-constructor): callers are meant to write the id or the index bare.
  template <std::integral Index>
  NodeRef(Index index) : name_(static_cast<std::uint64_t>(index)) {}
  template <std::convertible_to<std::string_view> Id>
  NodeRef(const Id& id) : name_(std::string_view(id)) {}
  // NOLINTEND(google-explicit-constructor)

  [[nodiscard]] NodeIndex index_in(const Topology& topology) const;

 private:
  std::variant<std::uint64_t, std::string_view> name_;
};

/// The active links that lead straight from one node to the other, added up, with the kind and generation of the
/// widest and the latency of the slowest. Nothing if there is none.
std::optional<LinkProperties> link_between(const Topology& topology, NodeRef from, NodeRef to);

/// The widest route between two nodes over whatever forwards; of equal ones, the shortest, then the quickest.
struct Connection {
  std::vector<NodeIndex> route;  ///< With both ends. A node reaches itself at once, at an infinite bandwidth.
  /// Unknown if it depends on a link whose own is unknown. The route is then the one that may be the widest.
  std::optional<Bandwidth> bandwidth;
  std::optional<Duration> latency;

  /// On an otherwise idle route.
  [[nodiscard]] std::optional<Duration> transfer_time(Bytes size) const {
    return bandwidth && latency ? std::optional(*latency + size / *bandwidth) : std::nullopt;
  }
};

/// Nothing if there is no route, or only one on which an accelerator would have to relay.
std::optional<Connection> connection(const Topology& topology, NodeRef from, NodeRef to);

/// Entry [i][j] is the bandwidth of the connection from devices[i] to devices[j], or zero if there is none.
using BandwidthMatrix = std::vector<std::vector<std::optional<Bandwidth>>>;
/// Throws Error past 8,192 devices.
BandwidthMatrix bandwidth_matrix(const Topology& topology, std::span<const NodeIndex> devices);

/// The other default rank with the highest known bandwidth from `device`; of equal ones, the first.
std::optional<NodeIndex> fastest_peer(const Topology& topology, NodeRef device);

struct NvlinkDetails {
  int count = 0;  ///< The links that the pair can use at once or, if none is active, those that it has.
  std::optional<int> generation;
  std::optional<Bandwidth> bandwidth;  ///< Of all `count` links.
  LinkStatus status = LinkStatus::active;
  bool switched = false;  ///< They lead to NVSwitches, so each device shares them among all its peers.
};

/// Nothing unless NVLink joins the two, directly or through switches.
std::optional<NvlinkDetails> nvlink_between(const Topology& topology, NodeRef from, NodeRef to);

std::vector<NodeIndex> devices_of(const Topology& topology, NodeKind kind);
/// Unknown if that of any such device is.
std::optional<Bytes> total_memory(const Topology& topology, NodeKind kind);

/// The shape of the accelerators' own fabric: their active links, apart from PCIe and what passes a CPU or a NIC.
enum class FabricClass : std::uint8_t {
  single,  ///< One host with at most one accelerator.
  pair,
  line,
  ring,
  torus,  ///< Of two or more dimensions.
  full_mesh,
  partial_mesh,
  switched,
  islands,  ///< Several groups that the fabric does not join.
  pcie_only,
  cluster,  ///< Several hosts.
};

/// Such as "full-mesh".
std::string_view to_string(FabricClass fabric);
/// Found from the links alone, whatever the names and the order of the nodes.
FabricClass classify(const Topology& topology);
/// As if these were the only devices, but for accelerators that forward.
FabricClass classify(const Topology& topology, std::span<const NodeIndex> devices);

}  // namespace topoplan
