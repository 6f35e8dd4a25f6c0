#include "advise/select/mscclpp_setup.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "model/hardware.hpp"
#include "model/structure/hosts.hpp"
#include "model/structure/structure.hpp"
#include "topoplan/select.hpp"

namespace topoplan {

using namespace advise::selection;

namespace {

int capability_with_nvlink(int generation) {
  constexpr std::array by_generation = {0, 60, 70, 80, 90, 100};
  return generation >= 0 && generation < std::ssize(by_generation) ? by_generation.at(generation) : 0;
}

/// 0 if the hosts differ.
std::size_t ranks_per_host(const Topology& topology, std::span<const NodeIndex> ranks) {
  const Hosts hosts(topology, ranks);
  const auto [fewest, most] =
      std::ranges::minmax_element(hosts.of_job(), {}, [](const Host& host) { return host.ranks.size(); });
  return fewest->ranks.size() == most->ranks.size() ? most->ranks.size() : 0;
}

}  // namespace

std::vector<int> advise::selection::compute_capabilities(const Topology& topology, std::span<const NodeIndex> ranks) {
  std::vector<int> generations(topology.nodes().size());
  for (const Link& link : topology.links()) {
    if (link.kind == LinkKind::nvlink && link.generation) {
      generations[link.from] = generations[link.to] = *link.generation;
    }
  }
  std::map<std::string_view, int> by_name;
  std::vector<int> capabilities;
  for (const NodeIndex rank : ranks) {
    const auto [named, is_new] = by_name.try_emplace(topology.nodes().at(rank).name);
    if (is_new) {
      named->second = hardware::find_gpu_model(named->first).value_or(hardware::GpuModel{}).compute_capability;
    }
    capabilities.push_back(named->second > 0 ? named->second : capability_with_nvlink(generations[rank]));
  }
  return capabilities;
}

MscclppSetup mscclpp_setup(const Topology& topology, std::span<const NodeIndex> ranks) {
  if (ranks.empty()) {
    throw Error("there are no ranks");
  }
  const std::vector<bool> has_nvls = Structure(topology, ranks).has_nvls();
  return {.world_size = ranks.size(),
          .ranks_per_node = ranks_per_host(topology, ranks),
          .vendor = topology.nodes()[ranks.front()].kind == NodeKind::rocm ? GpuVendor::amd : GpuVendor::nvidia,
          .compute_capability = compute_capabilities(topology, ranks).front(),
          .nvls = std::ranges::all_of(ranks, [&](NodeIndex rank) { return has_nvls[rank]; })};
}

}  // namespace topoplan
