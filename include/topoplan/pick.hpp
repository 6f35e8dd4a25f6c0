// Which of the free devices to give a job.
//
//   const Picked job = pick(box, {.count = 4, .busy = select_ranks(box, {.devices = "0,5"})});
#pragma once

#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan {

struct PickRequest {
  std::size_t count = 1;
  Collective collective = Collective::allreduce;
  std::vector<NodeIndex> among{};  ///< Empty for Topology::default_ranks().
  std::vector<NodeIndex> busy{};
};

struct Picked {
  std::vector<NodeIndex> devices;  ///< In the topology's order. The first is a broadcast's or a reduce's root.
  Bandwidth limit{};               ///< No plan's size over its time is higher on them. Infinite for one device.
  bool exhaustive = false;         ///< Every choice was tried.
  Bandwidth expected{};            ///< The algbw that plan() expects for 1 GiB on them. Zero for one device.
};

/// Of the choices on which a runtime should move large messages within 2% of the fastest found, the most tightly
/// joined; of those, the one that breaks up the other free devices least. Throws Error if too few are free, or none are
/// found that reach each other.
Picked pick(const Topology& topology, const PickRequest& request);

}  // namespace topoplan
