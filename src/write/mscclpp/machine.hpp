// What a machine's GPUs and links allow a plan to do.
#pragma once

#include <optional>

#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {

/// Of the largest card sold under its name. Each holds one block of 1,024 threads of the runtime's kernel, and blocks
/// that wait for each other must all be held at once.
std::optional<std::size_t> multiprocessors(const Node& gpu);

/// The topology with only the links that memory channels between the ranks would take. Nodes keep their indices.
Topology channel_fabric(const Topology& topology, const std::vector<NodeIndex>& ranks);

/// Throws Fault if the plan's blocks or channels cannot exist on the first of these ranks.
void check_machine(const Topology& topology, const std::vector<NodeIndex>& ranks, const Program& program,
                   std::vector<std::string>& warnings);

}  // namespace topoplan::write::msccl
