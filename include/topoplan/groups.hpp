// Which ranks run a collective together, where a job runs many at once. joint_plan.hpp plans them.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace topoplan {

/// The groups, as places among so many ranks.
///
///   "mod:K"      K groups. Rank r is in group r % K.
///   "div:K"      K ranks in a row. The last group takes what is left.
///   "0,1;2-5"    Lists, each in the order given. A rank may be in several, or in none.
///
/// Throws Error if the text is malformed, K or a rank is out of range, or a list is empty or repeats a rank.
std::vector<std::vector<std::size_t>> parse_groups(std::string_view text, std::size_t ranks);

}  // namespace topoplan
