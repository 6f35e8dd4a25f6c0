#include "write/mscclpp/machine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

#include "model/edited.hpp"
#include "model/hardware.hpp"
#include "model/structure/structure.hpp"
#include "topoplan/query.hpp"

namespace topoplan::write::msccl {
namespace {

/// More than any GPU has today.
constexpr std::size_t most_multiprocessors = 320;

void check_residence(const Node& node, const Program& program, const Gpu& gpu) {
  const std::size_t room = multiprocessors(node).value_or(most_multiprocessors) * (1024 / program.threads);
  if (gpu.blocks.size() > room) {
    throw Fault(fmt::format("{} has {} thread blocks, but no more than {} are sure to run at once", node.id,
                            gpu.blocks.size(), room));
  }
}

/// Throws Fault if one cannot address the other's memory at all.
bool meet_over_pcie(const Topology& topology, NodeIndex from, NodeIndex to) {
  if (const auto nvlink = nvlink_between(topology, from, to); nvlink && nvlink->status == LinkStatus::active) {
    return false;
  }
  const auto way = connection(topology, from, to);
  if (!way || topology.nodes()[from].host != topology.nodes()[to].host) {
    throw Fault(fmt::format("{} cannot address the memory of {}", topology.nodes()[from].id, topology.nodes()[to].id));
  }
  const auto first_link = link_between(topology, from, way->route.at(1));
  return first_link && first_link->kind == LinkKind::pcie;
}

}  // namespace

std::optional<std::size_t> multiprocessors(const Node& gpu) {
  // An MI250's count is that of one of an MI250X's two dies.
  static constexpr auto counts = std::to_array<std::pair<std::string_view, std::size_t>>({
      {"P100", 56},       {"V100", 80},       {"V100 PCIe", 80},  {"T4", 40},         {"A30", 56},     {"A40", 84},
      {"A100", 108},      {"A800", 108},      {"RTX 3090", 82},   {"RTX 4090", 128},  {"L40S", 142},   {"H100", 132},
      {"H100 PCIe", 114}, {"H800", 132},      {"H200", 132},      {"GH200", 132},     {"B200", 148},   {"GB200", 152},
      {"MI250", 110},     {"MI250X", 110},    {"MI300X", 304},    {"MI325X", 304},    {"MI350X", 256}, {"MI355X", 256},
      {"V100S", 80},      {"A100 PCIe", 108}, {"A800 PCIe", 108}, {"H800 PCIe", 114}, {"L20", 92},
  });
  if (const auto model = hardware::find_gpu_model(gpu.name)) {
    for (const auto& [name, count] : counts) {
      if (name == model->name) {
        return count;
      }
    }
  }
  return std::nullopt;
}

Topology channel_fabric(const Topology& topology, const std::vector<NodeIndex>& ranks) {
  // A channel cannot choose its route. Where the GPUs' own links join them all, their PCIe stays idle.
  const FabricClass shape = classify(topology, ranks);
  const bool needs_host = shape == FabricClass::islands || shape == FabricClass::pcie_only;
  const Structure structure(topology, ranks);
  return with_links(topology, [&, original = topology.links().begin()](Link& link) mutable {
    const bool in_host = structure.layer(*original++) == Layer::host;
    const bool at_nic =
        topology.nodes()[link.from].kind == NodeKind::nic || topology.nodes()[link.to].kind == NodeKind::nic;
    link.status = at_nic || (in_host && !needs_host) ? LinkStatus::unsupported : link.status;
  });
}

void check_machine(const Topology& topology, const std::vector<NodeIndex>& ranks, const Program& program,
                   std::vector<std::string>& warnings) {
  if (program.gpus.size() > ranks.size()) {
    throw Fault(fmt::format("the plan is for {} gpus, and the topology has {}", program.gpus.size(), ranks.size()));
  }
  if (program.gpus.size() < ranks.size()) {
    warnings.push_back(fmt::format("the plan is for {} gpus, so it is checked on the first {} of the {}",
                                   program.gpus.size(), program.gpus.size(), ranks.size()));
  }
  const std::vector<bool> has_nvls = Structure(topology, ranks).has_nvls();
  std::string over_pcie;
  for (std::size_t rank = 0; rank < program.gpus.size(); ++rank) {
    const Gpu& gpu = program.gpus[rank];
    const Node& node = topology.nodes()[ranks[rank]];
    check_residence(node, program, gpu);
    if (!gpu.groups.empty() && !has_nvls[ranks[rank]]) {
      throw Fault(fmt::format("the plan has switch channels, but {} is on no switch with NVLS", node.id));
    }
    std::set peers(gpu.channels.begin(), gpu.channels.end());
    for (const RemoteBuffer& remote : gpu.remotes) {
      peers.insert(remote.rank);
    }
    for (const std::uint32_t peer : peers) {
      if (meet_over_pcie(topology, ranks[rank], ranks[peer]) && over_pcie.empty()) {
        over_pcie = fmt::format("{} and {}", node.id, topology.nodes()[ranks[peer]].id);
      }
    }
  }
  if (!over_pcie.empty()) {
    warnings.push_back(fmt::format("the plan needs peer access and atomics over PCIe, as between {}", over_pcie));
  }
}

}  // namespace topoplan::write::msccl
