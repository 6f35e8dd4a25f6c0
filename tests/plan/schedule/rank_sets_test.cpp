#include "plan/schedule/rank_sets.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <bitset>
#include <random>
#include <unordered_map>

namespace topoplan::test {

using namespace planner::scheduling;

namespace {

/// Sums all ranks in a random order and grouping, and tells `see` of each union and its two parts.
template <typename See>
RankSet sum_at_random(RankSets& sets, std::vector<RankSet> parts, std::mt19937& random, const See& see) {
  while (parts.size() > 1) {
    std::swap(parts.back(), parts[random() % parts.size()]);
    const RankSet taken = parts.back();
    parts.pop_back();
    RankSet& other = parts[random() % parts.size()];
    const RankSet sum = sets.disjoint_union(taken, other).value();
    see(sum, taken, other);
    other = sum;
  }
  return parts.front();
}

TEST(RankSets, AgreeWithBitsets) {
  constexpr std::size_t ranks = 300;
  using Bits = std::bitset<ranks>;
  std::mt19937 random(1);
  RankSets sets(ranks, 100);
  std::vector<RankSet> known;
  std::unordered_map<RankSet, Bits> bits;
  std::unordered_map<Bits, RankSet> numbers;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    bits[known.emplace_back(sets.only(rank))].set(rank);
  }
  const std::vector<RankSet> alone = known;
  for (int round = 0; round < 20; ++round) {
    sum_at_random(sets, alone, random, [&](RankSet sum, RankSet a, RankSet b) {
      const Bits expected = bits[a] | bits[b];
      EXPECT_EQ(bits.try_emplace(sum, expected).first->second, expected);
      EXPECT_EQ(numbers.try_emplace(expected, sum).first->second, sum);
      const std::size_t rank = random() % ranks;
      EXPECT_EQ(sets.contains(sum, rank), expected[rank]);
      const RankSet other = known[random() % known.size()];
      EXPECT_EQ(sets.disjoint_union(sum, other).has_value(), (expected & bits[other]).none());
      known.push_back(sum);
    });
  }
}

TEST(RankSets, ScatteredRanksCostALogarithmEach) {
  constexpr std::size_t log_ranks = 15;
  constexpr std::size_t ranks = std::size_t{1} << log_ranks;
  std::mt19937 random(1);
  RankSets sets(ranks, ranks);
  std::vector<RankSet> alone;
  for (std::size_t rank = 0; rank < ranks; ++rank) {
    alone.push_back(sets.only(rank));
  }
  const auto ignore = [](auto... /*sets*/) {};
  const RankSet all = sum_at_random(sets, alone, random, ignore);
  const std::uint64_t before = sets.work();
  EXPECT_EQ(sum_at_random(sets, alone, random, ignore), all);
  EXPECT_LT(sets.work() - before, ranks * log_ranks);
}

}  // namespace
}  // namespace topoplan::test
