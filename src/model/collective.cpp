#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "topoplan/collective.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

constexpr auto collective_names =
    std::to_array<std::string_view>({"allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall"});

/// "all_reduce_perf", "AllReduce" and "all-reduce" all become "allreduce".
std::string plain_spelling(std::string_view text) {
  std::string plain;
  for (const unsigned char letter : text) {
    if (letter != '_' && letter != '-') {
      plain += static_cast<char>(std::tolower(letter));
    }
  }
  for (const std::string_view suffix : {"perfmpi", "perf"}) {
    if (plain.ends_with(suffix)) {
      plain.erase(plain.size() - suffix.size());
    }
  }
  return plain;
}

}  // namespace

std::string_view to_string(Collective collective) { return collective_names.at(static_cast<std::size_t>(collective)); }

Collective parse_collective(std::string_view text) {
  const auto* const found = std::find(collective_names.begin(), collective_names.end(), plain_spelling(text));
  if (found == collective_names.end()) {
    throw Error(fmt::format("unknown collective '{}'; choose from {}", text, fmt::join(collective_names, ", ")));
  }
  return static_cast<Collective>(found - collective_names.begin());
}

}  // namespace topoplan
