// One host in the shape that NCCL's topology file has: a PCIe tree under each CPU, and the GPUs' own links beside them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/topology.hpp"

namespace topoplan::write::configure {

/// NCCL holds 256 elements, and needs room to read one more and for the <nic> and <net> that it detects.
constexpr std::size_t most_elements = 240;

/// Stands in for the CPU of a host that has none.
constexpr NodeIndex no_cpu = ~NodeIndex{0};

struct HostPart {
  std::vector<NodeIndex> nodes;
  std::vector<const Link*> links;
};

/// A file that names no hosts is one box.
std::map<std::string_view, HostPart> parts_by_host(const Topology& topology);

class NcclHost {
 public:
  struct Part {
    std::vector<std::pair<NodeIndex, const Link*>> pcie{};
    std::vector<NodeIndex> children{};
    std::optional<NodeIndex> cpu{};  ///< Above it, once it is in a tree.
    const Link* uplink = nullptr;
    std::map<NodeIndex, std::vector<const Link*>> fabric{};  ///< Of a GPU: NVLink, xGMI and C2C, by their far end.
    std::vector<const Link*> cables{};                       ///< Of a NIC, active or not.
  };

  /// Throws if the host has no such shape.
  NcclHost(const Topology& topology, const HostPart& host);

  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_.nodes()[index]; }
  [[nodiscard]] const Part& part(NodeIndex index) const { return parts_.at(index); }
  [[nodiscard]] const std::vector<NodeIndex>& cpus() const { return cpus_; }
  [[nodiscard]] const std::vector<NodeIndex>& gpus() const { return gpus_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// Keeps each warning once.
  void warn(std::string warning);
  [[noreturn]] void refuse(NodeIndex from, NodeIndex to, std::string_view why) const;

 private:
  void add_node(NodeIndex index);
  void add_link(const Link& link);
  [[nodiscard]] bool is_fabric(const Link& link, NodeIndex gpu, NodeIndex far) const;
  void check_nvswitches() const;
  void grow_trees();
  void adopt(NodeIndex orphan);
  void grow_from(NodeIndex parent);

  const Topology& topology_;
  std::map<NodeIndex, Part> parts_;
  std::vector<NodeIndex> cpus_;
  std::vector<NodeIndex> gpus_;
  std::vector<std::string> warnings_;
};

}  // namespace topoplan::write::configure
