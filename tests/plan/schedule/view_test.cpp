#include "plan/schedule/view.hpp"

#include <gtest/gtest.h>

#include <random>

namespace topoplan::test {

using namespace planner::scheduling;

namespace {

TEST(View, AgreesWithAnArrayOfBytes) {
  constexpr std::uint64_t size = 3000;
  std::mt19937 random(1);
  View view;
  std::vector<RankSet> bytes(size, no_ranks);
  // Short writes split the view's blocks, and long ones, which are rare, swallow them.
  const auto range = [&] {
    const std::uint64_t begin = random() % size;
    return std::pair(begin, std::min(size, begin + 1 + random() % (random() % 200 == 0 ? size : 6)));
  };
  for (int round = 0; round < 60'000; ++round) {
    const auto [from, to] = range();
    // One value alone for a while makes the blocks shrink and merge.
    const auto value = static_cast<RankSet>(round / 5000 % 2 == 0 ? random() % 4 : 1);
    view.write({from, to, value});
    std::fill_n(&bytes[from], to - from, value);

    const auto [begin, end] = range();
    std::vector<Piece> pieces;
    view.read(begin, end, pieces);
    std::uint64_t byte = begin;
    for (const Piece& piece : pieces) {
      ASSERT_EQ(piece.begin, byte) << round;
      ASSERT_EQ(piece.sum_of, bytes[byte]) << round;
      while (byte < end && bytes[byte] == piece.sum_of) {
        ++byte;
      }
      ASSERT_EQ(piece.end, byte) << round;
    }
    ASSERT_EQ(byte, end) << round;
  }
}

}  // namespace
}  // namespace topoplan::test
