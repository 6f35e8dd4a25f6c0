// One host in the shape that NCCL's topology file has: a PCIe tree under each CPU, and the GPUs' own links beside them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "model/structure/hosts.hpp"
#include "model/structure/seats.hpp"

namespace topoplan::write::configure {

/// NCCL holds 256 elements, and needs room to read one more and for the <nic> and <net> that it detects.
constexpr std::size_t most_elements = 240;

/// Stands in for the CPU of a host that has none.
constexpr NodeIndex no_cpu = ~NodeIndex{0};

class NcclHost {
 public:
  struct Part {
    std::vector<NodeIndex> children{};
    std::optional<NodeIndex> parent{};
    const Link* uplink = nullptr;
    std::map<NodeIndex, std::vector<const Link*>> fabric{};  ///< Of a GPU: NVLink, xGMI and C2C, by their far end.
    std::vector<const Link*> cables{};                       ///< Of a NIC, active or not.
  };

  /// Throws if the host has no such shape.
  NcclHost(const Topology& topology, const std::vector<Seat>& seats, const Host& host,
           const std::vector<const Link*>& links);

  [[nodiscard]] const Node& node(NodeIndex index) const { return topology_.nodes()[index]; }
  [[nodiscard]] const Part& part(NodeIndex index) const { return parts_.at(index); }
  [[nodiscard]] const std::vector<NodeIndex>& cpus() const { return cpus_; }
  [[nodiscard]] const std::vector<NodeIndex>& gpus() const { return gpus_; }
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }
  [[nodiscard]] NodeIndex cpu_above(NodeIndex index) const;

  /// Keeps each warning once.
  void warn(std::string warning);
  [[noreturn]] void refuse(NodeIndex from, NodeIndex to, std::string_view why) const;

 private:
  void add_node(NodeIndex index);
  void add_link(const Link& link);
  void add_slot(const Link& link);
  [[nodiscard]] bool is_fabric(const Link& link, NodeIndex gpu, NodeIndex far) const;
  void check_nvswitches() const;
  void adopt_orphans();

  const Topology& topology_;
  const std::vector<Seat>& seats_;
  std::map<NodeIndex, Part> parts_;
  std::vector<NodeIndex> cpus_;
  std::vector<NodeIndex> gpus_;
  std::vector<std::string> warnings_;
};

}  // namespace topoplan::write::configure
