// A schedule with its pieces put back together: which share of the data takes which way.
#pragma once

#include <cstdint>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::write::msccl {

/// The bytes of one segment that go through the same steps. A segment is the whole vector of an allreduce, a block of
/// an alltoall, and otherwise a shard. Bytes within one are interchangeable, so a flow's need not be neighbours.
struct Flow {
  std::uint32_t segment = 0;
  double share = 0;           ///< Of the segment.
  std::vector<Step> steps{};  ///< Their ranges mean nothing.
};

/// In one rank's larger buffer.
std::uint32_t segments_per_buffer(Collective collective, std::size_t ranks);

/// In the order of their segments. The schedule's size must divide into those.
std::vector<Flow> find_flows(const Schedule& schedule);

/// How many of its segment's chunks each flow gets. It may be none.
std::vector<std::uint32_t> deal_chunks(const std::vector<Flow>& flows, std::uint32_t chunks_per_segment);

/// The busiest link's time with the shares rounded to whole chunks, over its time with the true ones.
double rounding_cost(const Topology& topology, const Schedule& schedule, const std::vector<Flow>& flows,
                     std::uint32_t chunks_per_segment);

}  // namespace topoplan::write::msccl
