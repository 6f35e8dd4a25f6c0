// hwloc's XML (`lstopo --of xml`), versions 1 to 3. No one libhwloc reads all three, so it is parsed here.
#pragma once

#include <string_view>

#include "topoplan/io.hpp"

namespace topoplan::read::hwloc {

bool recognises(std::string_view text);
Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::hwloc
