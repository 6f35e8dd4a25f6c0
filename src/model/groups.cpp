#include "topoplan/groups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "topoplan/error.hpp"

namespace topoplan {
namespace {

using PlacesByGroup = std::vector<std::vector<std::size_t>>;

PlacesByGroup groups_by_rule(bool by_remainder, std::string_view number, std::size_t ranks) {
  const std::uint64_t divisor = words::whole_number(number).value_or(0);
  if (divisor == 0 || divisor > ranks) {
    throw Error(fmt::format("in {}:K, K must be from 1 to the number of ranks, {}, not '{}'",
                            by_remainder ? "mod" : "div", ranks, excerpt(number)));
  }
  PlacesByGroup groups(by_remainder ? divisor : (ranks + divisor - 1) / divisor);
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    groups[by_remainder ? rank % divisor : rank / divisor].push_back(rank);
  }
  return groups;
}

PlacesByGroup groups_by_list(std::string_view text, std::size_t ranks) {
  // A short text with ranges could otherwise ask for any amount of memory.
  constexpr std::size_t most_listed = 10'000'000;
  std::size_t listed = 0;
  PlacesByGroup groups;
  std::vector<std::size_t> last_group(ranks, SIZE_MAX);
  for (const std::string_view list : words::split(text, ';')) {
    const std::size_t number = groups.size();
    if (list.empty()) {
      throw Error(fmt::format("group {} is empty", number));
    }
    std::vector<std::size_t>& group = groups.emplace_back();
    for (const std::string_view item : words::split(list, ',')) {
      const auto range = words::whole_range(item);
      if (!range) {
        throw Error(fmt::format("'{}' is not a rank; give mod:K, div:K, or lists such as '0,1;2,3'", excerpt(item)));
      }
      if (range->first > range->second || range->second >= ranks) {
        throw Error(fmt::format("'{}' is not among the {}, which count from 0", item, words::counted(ranks, "rank")));
      }
      for (std::size_t rank = range->first; rank <= range->second; ++rank) {
        if (std::exchange(last_group[rank], number) == number) {
          throw Error(fmt::format("group {} has rank {} twice", number, rank));
        }
        group.push_back(rank);
      }
    }
    if (listed += group.size(); listed > most_listed) {
      throw Error(fmt::format("the groups can have at most {} members in all", most_listed));
    }
  }
  return groups;
}

}  // namespace

PlacesByGroup parse_groups(std::string_view text, std::size_t ranks) {
  const std::vector<std::string_view> parts = words::split(text, ':');
  const std::string rule = parts.size() == 2 ? words::lower(parts.front()) : "";
  return rule == "mod" || rule == "div" ? groups_by_rule(rule == "mod", parts.back(), ranks)
                                        : groups_by_list(text, ranks);
}

}  // namespace topoplan
