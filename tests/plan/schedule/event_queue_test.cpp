#include "plan/schedule/event_queue.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <random>
#include <set>

namespace topoplan::test {

using namespace planner::scheduling;

namespace {

TEST(EventQueue, AgreesWithASortedSet) {
  struct Entry {
    double time;
    std::uint32_t order;
  };
  std::mt19937 random(1);
  EventQueue<Entry> queue;
  std::multiset<std::pair<double, std::uint32_t>> expected;
  for (int round = 0; round < 100'000 || !expected.empty(); ++round) {
    if (round < 100'000 && (expected.empty() || random() % 100 < (round / 5000 % 2 == 0 ? 60U : 40U))) {
      // Delays of none, of a few sizes, which tie, and of any magnitude.
      const double delay = std::ldexp(random() % 3, round % 2 == 0 ? -20 : -static_cast<int>(random() % 70));
      const Entry entry{queue.now() + delay, static_cast<std::uint32_t>(random() % 50)};
      queue.push(entry);
      expected.emplace(entry.time, entry.order);
    } else {
      const Entry entry = queue.pop();
      ASSERT_EQ(std::pair(entry.time, entry.order), *expected.begin()) << round;
      ASSERT_EQ(queue.now(), entry.time);
      expected.erase(expected.begin());
    }
    ASSERT_EQ(queue.empty(), expected.empty());
  }
}

}  // namespace
}  // namespace topoplan::test
