#include "run/gpu/seating.hpp"

#include <algorithm>
#include <set>

namespace topoplan::run::gpu {

GpuSeating seat_on_gpus(const Topology& topology, std::span<const NodeIndex> ranks, std::span<const LocalGpu> gpus) {
  const auto count = static_cast<int>(gpus.size());
  GpuSeating by_address{{}, "by PCI address"};
  GpuSeating by_ordinal{{}, "by ordinal"};
  GpuSeating in_order{{}, "in order", ranks.size() > gpus.size()};
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const Node& node = topology.nodes()[ranks[rank]];
    const auto found =
        std::find_if(gpus.begin(), gpus.end(), [&](const LocalGpu& gpu) { return gpu.bus_id == node.bus_id; });
    by_address.gpus.push_back(static_cast<int>(found - gpus.begin()));
    by_ordinal.gpus.push_back(node.ordinal.value_or(count));
    in_order.gpus.push_back(static_cast<int>(in_order.shared ? rank * gpus.size() / ranks.size() : rank));
  }
  for (const GpuSeating& seating : {by_address, by_ordinal}) {
    const std::set<int> taken(seating.gpus.begin(), seating.gpus.end());
    if (taken.size() == ranks.size() && taken.lower_bound(count) == taken.end()) {
      return seating;
    }
  }
  return in_order;
}

}  // namespace topoplan::run::gpu
