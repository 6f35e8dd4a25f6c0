// What a machine's packages say of its NUMA domains.
#pragma once

#include <span>

#include "read/formats/hwloc/document.hpp"
#include "read/formats/hwloc/machine.hpp"

namespace topoplan::read::hwloc {

inline bool is_package(pugi::xml_node object) {
  return text_of(object, "type") == "Package" || text_of(object, "type") == "Socket";
}

/// Gives each CPU its make and its slot. `threads` has those of each.
void describe_processors(const Document& document, std::span<const CpuSet> threads, std::vector<Cpu>& cpus);

}  // namespace topoplan::read::hwloc
