// What the MPI executor makes of a collective over TCP.
//
// It waits for a whole message before it passes it on, so its pipeline fills and drains as the schedule's does. What it
// adds to the schedule is the headers of its packets and the processors' time.
#pragma once

#include "plan/runtime/gpu_profile.hpp"

namespace topoplan::planner::runtime {

class MpiRuntime {
 public:
  explicit MpiRuntime(const Topology& topology);

  /// Less the links' latencies, the pipeline's start and end, and mpi_message_cost for each message.
  [[nodiscard]] double seconds(const Demand& demand) const;

 private:
  double framing_;  // The network's bytes for each byte of data.
};

}  // namespace topoplan::planner::runtime
