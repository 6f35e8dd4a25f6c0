#include "plan/schedule/dependencies.hpp"

#include <gtest/gtest.h>

#include <bitset>

#include "plan/schedule/random_schedules.hpp"

namespace topoplan::test {

using namespace planner::scheduling;

namespace {

constexpr std::size_t step_count = 200;
using Ancestors = std::vector<std::bitset<step_count>>;

/// The rules of docs/reference/schedule-file.md, for one byte at a time.
Ancestors ancestors_byte_by_byte(const Schedule& schedule, std::size_t nodes, std::size_t size) {
  const std::vector<Step>& steps = schedule.steps;
  Ancestors ancestors(steps.size());
  // By node and byte. A step stands for its ancestors too.
  std::vector writers(nodes, Ancestors(size));
  std::vector readers = writers;
  const auto for_each_byte = [&](std::size_t first, std::size_t end, const auto& visit) {
    for (std::size_t step = first; step < end; ++step) {
      const auto& route = schedule.routes[steps[step].route];
      for (std::size_t byte = steps[step].offset; byte < steps[step].offset + steps[step].bytes; ++byte) {
        visit(step, writers[route.front()][byte], readers[route.front()][byte], writers[route.back()][byte],
              readers[route.back()][byte]);
      }
    }
  };
  const auto copies = [&](std::size_t step) { return steps[step].operation == Operation::copy; };
  const auto with_ancestors = [&](std::size_t step) { return std::bitset(ancestors[step]).set(step); };
  for (std::size_t first = 0, end = 1; first < steps.size(); first = end++) {
    while (end < steps.size() && steps[end].with_previous) {
      ++end;
    }
    for_each_byte(first, end, [&](std::size_t step, auto& source_writers, auto&, auto& written, auto& read) {
      ancestors[step] |= source_writers | read | (copies(step) ? written : 0);
    });
    for_each_byte(first, end, [&](std::size_t step, auto&, auto&, auto& written, auto& read) {
      written = with_ancestors(step) | (copies(step) ? 0 : written);
      read = copies(step) ? 0 : read;
    });
    for_each_byte(first, end, [&](std::size_t step, auto&, auto& read, auto&, auto&) { read |= with_ancestors(step); });
  }
  return ancestors;
}

Ancestors ancestors_in(const Dependencies& dependencies) {
  std::vector<std::uint32_t> waits = dependencies.wait_counts();
  Ancestors ancestors(waits.size());
  std::vector<Dependencies::Event> ready;
  for (Dependencies::Event event = 0; event < waits.size(); ++event) {
    ready.insert(ready.end(), waits[event] == 0 ? 1 : 0, event);
  }
  while (!ready.empty()) {
    const Dependencies::Event event = ready.back();
    ready.pop_back();
    for (const Dependencies::Event follower : dependencies.followers(event)) {
      ancestors[follower] |= event < step_count ? std::bitset(ancestors[event]).set(event) : ancestors[event];
      ready.insert(ready.end(), --waits[follower] == 0 ? 1 : 0, follower);
    }
  }
  ancestors.resize(step_count);
  return ancestors;
}

TEST(Dependencies, AgreeWithTheRulesOnShortAndLongRanges) {
  constexpr std::uint64_t size = 300;
  for (int seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const NodeIndex nodes = 2 + seed % 7;
    const std::uint64_t longest = seed % 2 == 0 ? 8 : size;
    Schedule schedule;
    while (schedule.steps.size() < step_count) {
      const auto from = static_cast<NodeIndex>(random() % nodes);
      const auto to = static_cast<NodeIndex>((from + 1 + random() % (nodes - 1)) % nodes);
      const std::uint64_t bytes = 1 + random() % (random() % 2 == 0 ? longest : 4);
      const std::uint64_t offset = random() % (size - bytes + 1);
      const Operation operation = random() % 2 == 0 ? Operation::copy : Operation::reduce;
      add_step(schedule, operation, offset, bytes, {from, to}, random() % 3 == 0);
    }
    EXPECT_TRUE(ancestors_in(Dependencies(schedule)) == ancestors_byte_by_byte(schedule, nodes, size)) << seed;
  }
}

TEST(Dependencies, StayFewWhereLongStepsSpanManyShortOnes) {
  constexpr std::uint64_t size = 4096;
  Schedule schedule;
  for (std::uint64_t byte = 0; byte < size; ++byte) {
    add_step(schedule, Operation::copy, byte, 1, {0, 1});
  }
  for (NodeIndex receiver = 2; receiver < size; ++receiver) {
    add_step(schedule, Operation::copy, 0, size, {1, receiver});
  }
  std::size_t waits = 0;
  for (const std::uint32_t count : Dependencies(schedule).wait_counts()) {
    waits += count;
  }
  EXPECT_LT(waits, 4 * schedule.steps.size());
}

}  // namespace
}  // namespace topoplan::test
