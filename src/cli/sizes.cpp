#include "cli/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/words.hpp"
#include "topoplan/error.hpp"

namespace topoplan::cli {

std::vector<Bytes> parse_sizes(std::string_view text) {
  constexpr std::size_t most_sizes = 256;
  std::set<Bytes> sizes;
  const auto items = words::split(text, ',');
  for (const std::string_view item : items) {
    // In "1,000,000" or "1,5G" the commas belong to one number.
    if (items.size() > 1 && words::whole_number(item)) {
      throw Error(fmt::format("'{}' could be one number or a list; write each size of a list with its unit", text));
    }
    const std::size_t dots = item.find("..");
    const Bytes first = parse_bytes(item.substr(0, dots));
    const Bytes last = dots == std::string_view::npos ? first : parse_bytes(item.substr(dots + 2));
    if (first > last || (first == Bytes() && last > first)) {
      throw Error(fmt::format("the range '{}' must start above zero and rise", item));
    }
    for (Bytes size = first; size != last;) {
      sizes.insert(size);
      size = size.count() > last.count() / 2 ? last : size * 2;
    }
    sizes.insert(last);
  }
  if (sizes.size() > most_sizes) {
    throw Error(fmt::format("that is {} sizes, and the limit is {}", sizes.size(), most_sizes));
  }
  return {sizes.begin(), sizes.end()};
}

std::vector<Bytes> usable_sizes(std::vector<Bytes> sizes, Collective collective, std::size_t ranks,
                                std::size_t element_bytes) {
  const std::uint64_t unit = element_bytes * (has_shards(collective) ? ranks : 1);
  for (Bytes& size : sizes) {
    size = Bytes(size.count() / unit * unit);
  }
  sizes.erase(std::unique(sizes.begin(), sizes.end()), sizes.end());
  return sizes;
}

}  // namespace topoplan::cli
