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

bool is_second_of(std::string_view text, std::string_view first, std::string_view second) {
  const std::string name = words::lower(text);
  if (name != first && name != second) {
    throw Error(fmt::format("'{}' is neither {} nor {}", text, first, second));
  }
  return name == second;
}

}  // namespace topoplan::cli
