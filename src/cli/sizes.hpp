#pragma once

#include <string_view>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::cli {

/// One size, a range such as "1KiB..1GiB" in which each size is twice the last, or a list of those with commas. The
/// result is in rising order. Throws Error.
std::vector<Bytes> parse_sizes(std::string_view text);

/// As in nccl-tests, each rounded down to whole elements, and to equal shards where there are any. Repeats are dropped.
std::vector<Bytes> usable_sizes(std::vector<Bytes> sizes, Collective collective, std::size_t ranks,
                                std::size_t element_bytes);

}  // namespace topoplan::cli
