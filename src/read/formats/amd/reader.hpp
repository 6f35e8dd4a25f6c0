// Reads `rocm-smi --showtopo` and `amd-smi topology`, as text or as JSON.
#pragma once

#include "topoplan/io.hpp"

namespace topoplan::read::amd {

bool recognises(std::string_view text);
Topology read(std::string_view text, const LoadOptions& options);

}  // namespace topoplan::read::amd
