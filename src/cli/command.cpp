#include "cli/command.hpp"

#include <fmt/format.h>

#include <limits>

#include "base/words.hpp"

namespace topoplan::cli {

int parse_count(std::string_view text) {
  constexpr std::uint64_t most = std::numeric_limits<int>::max();
  const auto count = words::whole_number(text);
  if (!count || *count > most) {
    throw Error(fmt::format("'{}' is not a whole number from 0 to {}", text, most));
  }
  return static_cast<int>(*count);
}

}  // namespace topoplan::cli
