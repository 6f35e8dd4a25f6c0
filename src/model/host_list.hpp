#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace topoplan::inline model {

/// "gpu[01-03,07],login1", in the given order: the reverse of expand_hosts.
std::string host_list(const std::vector<std::string_view>& names);

}  // namespace topoplan::inline model
