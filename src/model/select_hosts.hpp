#pragma once

#include <cstddef>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace topoplan::inline model {

/// The places among `hosts` of the names in a host list, each once, in the list's order. Throws Error on an unknown
/// name or an empty list. `aliases` are further names, with their hosts' places.
std::vector<std::size_t> find_hosts(const std::vector<std::string_view>& hosts, std::string_view list,
                                    const std::unordered_map<std::string_view, std::size_t>& aliases = {});

}  // namespace topoplan::inline model
