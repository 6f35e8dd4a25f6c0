#include "plan/runtime/mpi_profile.hpp"

#include <algorithm>

namespace topoplan::planner::runtime {
namespace {

/// With the usual MTU of 1500 and TCP's timestamps, a frame of 1514 bytes holds 1448 of data.
constexpr double tcp_framing = 1514.0 / 1448;
/// From a message's arrival until the next one leaves: through the kernel and MPI, and back.
constexpr double hop_seconds = 10e-6;

/// `measure` counts data, so its rates have already paid for the headers.
bool has_line_rates(const Topology& topology) {
  return std::ranges::any_of(topology.links(), [](const Link& link) {
    return link.kind != LinkKind::shared_memory && link.bandwidth_origin != Origin::measured;
  });
}

}  // namespace

MpiRuntime::MpiRuntime(const Topology& topology) : framing_(has_line_rates(topology) ? tcp_framing : 1) {}

double MpiRuntime::seconds(const Demand& demand) const {
  return (demand.hops + demand.network_hops) * hop_seconds +
         std::max({demand.network * framing_, demand.scale_up, demand.in_switch, demand.pcie});
}

}  // namespace topoplan::planner::runtime
