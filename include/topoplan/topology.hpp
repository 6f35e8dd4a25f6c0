// The physical graph of a machine or a cluster: devices, CPUs, NICs and switches, and the links between them.
//
//   Topology box;
//   box.add_node({.id = "gpu0", .kind = NodeKind::cuda});
//   box.add_node({.id = "gpu1", .kind = NodeKind::cuda});
//   box.add_link("gpu0", "gpu1", {.kind = LinkKind::nvlink, .bandwidth = 50_GBps, .count = 2});
//
// Adding and finding take constant time.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/error.hpp"
#include "topoplan/units.hpp"

namespace topoplan {

/// A node's place in Topology::nodes().
using NodeIndex = std::uint32_t;

enum class NodeKind : std::uint8_t { cuda, rocm, metal, intel, neuron, other, cpu, nic, switch_ };
enum class LinkKind : std::uint8_t { nvlink, pcie, xgmi, xelink, neuronlink, shared_memory, network, other, unknown };
enum class LinkStatus : std::uint8_t { active, inactive, unsupported };
/// Where a figure came from.
enum class Origin : std::uint8_t { reported, measured, data_sheet, assumed };

constexpr bool is_accelerator(NodeKind kind) { return kind <= NodeKind::other; }
constexpr bool can_be_rank(NodeKind kind) { return is_accelerator(kind) || kind == NodeKind::cpu; }
/// Whether it joins accelerators without PCIe or a NIC.
constexpr bool is_scale_up(LinkKind kind) {
  return kind == LinkKind::nvlink || kind == LinkKind::xgmi || kind == LinkKind::xelink || kind == LinkKind::neuronlink;
}

/// The spellings of the topology file.
std::string_view to_string(NodeKind kind);
std::string_view to_string(LinkKind kind);
std::string_view to_string(LinkStatus status);
std::string_view to_string(Origin origin);

/// A CPU's make, as the <cpu> of NCCL's topology file has it.
struct Processor {
  std::string arch{};    ///< "x86_64", "arm64" or "ppc64"; empty if unknown.
  std::string vendor{};  ///< Such as "GenuineIntel".
  std::optional<int> family{};
  std::optional<int> model{};

  bool operator==(const Processor&) const = default;
};

struct Node {
  std::string id;
  NodeKind kind = NodeKind::other;
  std::string host{};            ///< Empty for what belongs to no host, such as a network switch.
  std::optional<int> ordinal{};  ///< The number that its host's driver gives it.
  std::string name{};            ///< The model, such as "H100".
  std::optional<Bytes> memory{};
  std::optional<double> gflops{};
  bool forwards = false;    ///< An accelerator that passes traffic on. All other kinds always do.
  bool aggregates = false;  ///< A switch that can reduce and multicast (NVLS, SHARP).
  std::string bus_id{};     ///< Its PCI address in small letters, such as "0000:3b:00.0".
  std::string cores{};      ///< A CPU's hardware threads as Linux lists them, such as "0-15,32-47".
  /// A device's number with nothing hidden, where a mask such as CUDA_VISIBLE_DEVICES gave it its ordinal.
  std::optional<int> unmasked_ordinal{};
  /// A NIC's ports by their verbs names, such as "mlx5_0" or "mlx4_0:2", in the order of its network links.
  std::vector<std::string> rdma_ports{};
  std::optional<Processor> processor{};
  std::string slurm_name{};  ///< Of its host, where that is not the host's name up to the first dot.
  std::string slot{};        ///< A CPU's socket and cores as hwloc counts them: "1:*" for all, "0:16-31" for a part.

  bool operator==(const Node&) const = default;
};

/// Whether a route may pass through it. Any other node can only relay: receive, and send again.
inline bool forwards_traffic(const Node& node) { return node.forwards || !is_accelerator(node.kind); }

struct LinkProperties {
  LinkKind kind = LinkKind::unknown;
  std::optional<Bandwidth> bandwidth{};  ///< In each direction, over all `count` lanes.
  std::optional<Duration> latency{};
  int count = 1;
  std::optional<int> generation{};  ///< Of NVLink or PCIe.
  LinkStatus status = LinkStatus::active;
  bool directed = false;
  Origin bandwidth_origin = Origin::reported;
  Origin latency_origin = Origin::reported;
  /// What the link reports, where it really carries `bandwidth`. A runtime that measures nothing believes this.
  std::optional<Bandwidth> rated_bandwidth{};

  bool operator==(const LinkProperties&) const = default;
};

struct Link : LinkProperties {
  NodeIndex from = 0;
  NodeIndex to = 0;
  std::uint32_t line = 0;  ///< Of the file that it was read from, for messages; 0 if none.

  bool operator==(const Link& other) const {
    return from == other.from && to == other.to && LinkProperties::operator==(other);
  }
};

class Topology {
 public:
  static constexpr std::size_t max_nodes = 2'000'000;
  static constexpr std::size_t max_links = 8'000'000;

  /// Makes room for this many in all. Throws Error past the limits above, before anything is built.
  void reserve(std::size_t nodes, std::size_t links);
  /// Throws Error on an empty or repeated id, or a figure that cannot be.
  NodeIndex add_node(Node node);
  /// Throws Error on an unknown end or a figure that cannot be. Parallel links add up.
  void add_link(const Link& link);
  void add_link(NodeIndex from, NodeIndex to, const LinkProperties& properties);
  void add_link(std::string_view from, std::string_view to, const LinkProperties& properties);
  /// Records something that was assumed or left out, to be shown with any result. A repeat is dropped.
  void warn(std::string warning);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  [[nodiscard]] const std::vector<Link>& links() const { return links_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  [[nodiscard]] std::optional<NodeIndex> find(std::string_view id) const;
  /// Like find, but an unknown id is an Error.
  [[nodiscard]] NodeIndex index(std::string_view id) const;
  /// The accelerators in order or, where there are none, the CPUs.
  [[nodiscard]] std::vector<NodeIndex> default_ranks() const;

  bool operator==(const Topology& other) const {
    return nodes_ == other.nodes_ && links_ == other.links_ && warnings_ == other.warnings_;
  }

 private:
  static constexpr NodeIndex no_node = ~NodeIndex{0};
  struct Slot {
    std::uint32_t hash = 0;
    NodeIndex node = no_node;
  };

  /// The slot that holds this id, or the free one where it would go.
  [[nodiscard]] std::size_t slot_of(std::string_view id, std::uint32_t hash) const;
  void grow_index(std::size_t nodes);

  std::vector<Node> nodes_;
  std::vector<Link> links_;
  std::vector<std::string> warnings_;
  // Open addressing over the ids in nodes_. Measured with std::unordered_map instead, on 100,000 GPUs (AMD EPYC, median
  // CPU time of 9 runs): reading the file took 2.25 s for 1.73, and generating and planning 1.07 s for 0.89, with a
  // peak of 330 MiB for 315.
  std::vector<Slot> by_id_;
};

}  // namespace topoplan
