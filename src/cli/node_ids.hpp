#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <vector>

#include "model/fields.hpp"

namespace topoplan::cli {

/// For people: a long list is cut short.
inline std::string id_list(const Topology& topology, std::vector<NodeIndex> nodes, std::string_view separator) {
  constexpr std::size_t most_shown = 32;
  const std::size_t count = nodes.size();
  nodes.resize(std::min(count, most_shown));
  return fmt::format("{}{}", fmt::join(ids_of(topology, nodes), separator),
                     count > most_shown ? fmt::format(" and {} more (see --json)", count - most_shown) : "");
}

}  // namespace topoplan::cli
