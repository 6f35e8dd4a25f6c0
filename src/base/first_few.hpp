// Lists for people, which stay short however large the cluster.
#pragma once

#include <functional>
#include <iterator>
#include <string>
#include <string_view>

namespace topoplan::inline base {

/// "a, b, c and 5 more". Only the items that are shown go through `name_of`.
template <typename Items, typename NameOf = std::identity>
std::string first_few(const Items& items, std::string_view separator = ", ", std::size_t most = 8,
                      NameOf name_of = {}) {
  std::string text;
  std::size_t shown = 0;
  for (const auto& item : items) {
    if (shown == most) {
      return text + " and " + std::to_string(std::size(items) - shown) + " more";
    }
    text.append(shown++ == 0 ? "" : separator).append(name_of(item));
  }
  return text;
}

}  // namespace topoplan::inline base
