// Which device each task of a job should run on, one task a device.
//
//   const std::vector<Traffic> traffic{{0, 1, 1_GiB}, {1, 2, 64_MiB}};
//   const Placement placement = place(load("dgx1-v100"), traffic);  // placement.devices[1] runs task 1.
//
// Routes may relay through the devices of the request. Of equally good placements, one with short routes is preferred.
// Time and memory grow with the rows and the links, not with the pairs of devices in a cluster.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "topoplan/topology.hpp"
#include "topoplan/traffic.hpp"

namespace topoplan {

enum class PlaceObjective : std::uint8_t {
  cost,        ///< The sum over the rows of bytes over the bandwidth of the widest route.
  congestion,  ///< The time for which the busiest link is in use.
};

struct PlaceRequest {
  std::vector<NodeIndex> devices{};      ///< To choose from; Topology::default_ranks() if empty.
  std::optional<std::uint32_t> tasks{};  ///< Needed only where the last ones are silent.
  PlaceObjective objective = PlaceObjective::cost;
  std::uint64_t seed = 0;
  /// The search's budget, in looks at a pair of tasks or a link; by default it follows the size of the job. The same
  /// seed and budget give the same placement.
  std::optional<std::uint64_t> steps{};
};

/// One direction of the links between two nodes, when each pair of devices keeps to one of its widest routes.
struct BusiestLink {
  NodeIndex from = 0;
  NodeIndex to = 0;
  double bytes = 0;
  Duration time{};  ///< Those bytes over its bandwidth.
};

struct Placement {
  std::vector<NodeIndex> devices;  ///< For each task.
  Duration cost{};
  Duration naive_cost{};                 ///< With task i on the i-th device.
  bool optimal = false;                  ///< Proven, for the objective: always so on up to 10 devices.
  std::optional<BusiestLink> busiest{};  ///< Nothing if no task sends to another.
  std::optional<BusiestLink> naive_busiest{};
};

/// Never worse for its objective than the naive order. With devices to spare, those behind dead or slow links are left
/// out. Repeated rows add up. Throws Error if there are more tasks than devices that reach each other, or if a link's
/// bandwidth is needed but unknown.
Placement place(const Topology& topology, std::span<const Traffic> traffic, const PlaceRequest& request = {});

}  // namespace topoplan
