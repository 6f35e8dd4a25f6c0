// Says in a sentence why a bound holds, with the figures to check it by.
#pragma once

#include <string>

#include "plan/congestion/bound.hpp"

namespace topoplan::planner::collectives {

/// What the bound is for: one byte of a message, or all the traffic.
enum class Amount : std::uint8_t { share_of_message, bytes };

/// "each of the 8 GPUs must send 1.75 times the message over 165.8 GB/s of link bandwidth (NVLink and PCIe)". It names
/// a GPU or a host only if that is worse off than most.
std::string explain_bottleneck(const Topology& topology, const Network& network, const congestion::Bound& bound,
                               Amount amount = Amount::share_of_message);

}  // namespace topoplan::planner::collectives
