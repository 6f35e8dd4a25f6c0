// The mscclpp format of `export`.
#pragma once

#include "cli/command.hpp"

namespace topoplan::cli {

std::vector<Parameter> mscclpp_parameters();
std::string mscclpp_text(const Arguments& arguments);

}  // namespace topoplan::cli
