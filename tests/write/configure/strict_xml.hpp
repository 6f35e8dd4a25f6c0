// The rules by which NCCL 2.28 reads a topology file (src/graph/xml.cc and topo.cc), with no XML library.
#pragma once

#include <string>
#include <string_view>

namespace topoplan::test {

/// Why NCCL would refuse, skip or misread some of the text; empty if it takes all of it.
std::string nccl_objection(std::string_view text);

}  // namespace topoplan::test
