#include <gtest/gtest.h>

#include <limits>
#include <map>

#include "plan/schedule/byte_model.hpp"
#include "plan/schedule/random_schedules.hpp"
#include "support/run.hpp"

namespace topoplan::test {
namespace {

constexpr Operation copy = Operation::copy;
constexpr Operation reduce = Operation::reduce;

Verdict verdict_on(const Trial& trial) { return verify(trial.topology, trial.schedule); }

testing::AssertionResult fails_at(const Trial& trial, std::optional<std::size_t> step, std::string_view fault) {
  const Verdict verdict = verdict_on(trial);
  if (verdict.valid || verdict.step != step) {
    return testing::AssertionFailure() << "step " << testing::PrintToString(verdict.step) << ": " << verdict.fault;
  }
  return mentions(verdict.fault, fault);
}

/// Returns how often each kind of verdict came up.
std::map<std::string, int> compare_with_byte_model(int seeds, std::size_t fewest_ranks, std::size_t most_ranks,
                                                   std::uint64_t most_bytes) {
  std::map<std::string, int> seen;
  for (int seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const std::size_t ranks = fewest_ranks + random() % (most_ranks - fewest_ranks + 1);
    Trial trial = random_trial(random, ranks, random() % (most_bytes + 1));
    EXPECT_EQ(verdict_on(trial).fault, "");
    for (int mutations = 0; mutations < 3; ++mutations) {
      mutate(random, trial);
      const Verdict found = verdict_on(trial);
      const Verdict expected = judge_byte_by_byte(trial.topology, trial.schedule);
      EXPECT_EQ(found.valid, expected.valid) << found.fault;
      EXPECT_EQ(found.step, expected.step) << found.fault;
      ++seen[expected.valid ? "valid" : expected.step ? "wrong step" : "wrong result"];
    }
  }
  return seen;
}

TEST(Verify, AgreesWithTheByteModelOnRightSchedulesAndTheirMutations) {
  auto seen = compare_with_byte_model(1500, 1, 7, 24);
  EXPECT_GT(seen["valid"], 300);
  EXPECT_GT(seen["wrong step"], 300);
  EXPECT_GT(seen["wrong result"], 300);
}

TEST(Verify, AgreesWithTheByteModelWhereSetsOfRanksSpanSeveralWords) {
  auto seen = compare_with_byte_model(40, 31, 140, 3);
  EXPECT_GT(seen["wrong step"], 10);
  EXPECT_GT(seen["wrong result"], 3);
}

TEST(Verify, AnExchangeIsRightOnlyAsOneGroup) {
  Trial trial = star_trial(2, Collective::allreduce, 8);
  add_step(trial.schedule, reduce, 0, 8, {0, 2, 1});
  add_step(trial.schedule, reduce, 0, 8, {1, 2, 0}, true);
  EXPECT_TRUE(verdict_on(trial).valid);
  trial.schedule.steps[1].with_previous = false;
  EXPECT_TRUE(fails_at(trial, 1, "counts the input of 'g0' twice in bytes 0 to 7 of 'g0'"));
}

TEST(Verify, OnlyAnAggregatingSwitchHoldsData) {
  Trial trial = star_trial(2, Collective::reduce, 8, true);
  add_step(trial.schedule, reduce, 0, 8, {0, 2});
  add_step(trial.schedule, reduce, 0, 8, {1, 2});
  add_step(trial.schedule, copy, 0, 8, {2, 0});
  EXPECT_TRUE(verdict_on(trial).valid);
  trial.topology = star_trial(2, Collective::reduce, 8).topology;
  EXPECT_TRUE(fails_at(trial, 0, "ends at 'sw', which is neither a rank nor an aggregating switch"));
}

TEST(Verify, ShardsOfASizeThatDoesNotDivideStartAtTheCeiling) {
  Trial trial = star_trial(2, Collective::allgather, 5);
  add_step(trial.schedule, copy, 0, 3, {0, 2, 1});
  EXPECT_TRUE(fails_at(trial, std::nullopt, "'g0' never receives byte 3"));
  add_step(trial.schedule, copy, 2, 3, {1, 2, 0}, true);
  EXPECT_TRUE(fails_at(trial, 1, "'g1' sends byte 2, which it does not hold"));
}

TEST(Verify, NamesTheMissingInput) {
  Trial trial = star_trial(3, Collective::reduce, 8);
  add_step(trial.schedule, reduce, 0, 8, {1, 3, 0});
  add_step(trial.schedule, reduce, 0, 6, {2, 3, 0});
  EXPECT_TRUE(fails_at(trial, std::nullopt, "'g0' ends without the input of 'g2' in byte 6"));
}

TEST(Verify, NamesWhatIsWrongWithARoute) {
  const std::map<std::vector<NodeIndex>, std::string> faults{
      {{}, "at least two nodes"},
      {{0, 1}, "no active link from 'g0' to 'g1'"},
      {{0, 3, 0}, "starts and ends at 'g0'"},
      {{0, 3, 2, 3, 1}, "passes through 'g2', which does not forward"},
      {{0, 99}, "node 99, but there are 4 nodes"},
  };
  for (const auto& [route, fault] : faults) {
    Trial trial = star_trial(3, Collective::broadcast, 8);
    add_step(trial.schedule, copy, 0, 8, {0, 3, 1});
    add_step(trial.schedule, copy, 0, 8, {0, 3, 2});
    add_step(trial.schedule, copy, 0, 8, route);
    EXPECT_TRUE(fails_at(trial, 2, fault));
    trial.schedule.steps.pop_back();
    EXPECT_TRUE(fails_at(trial, std::nullopt, "no step takes route 2"));
  }
}

TEST(Verify, ARangeCannotWrapAround) {
  Trial trial = star_trial(2, Collective::broadcast, 8);
  add_step(trial.schedule, copy, 4, std::numeric_limits<std::uint64_t>::max(), {0, 2, 1});
  EXPECT_TRUE(fails_at(trial, 0, "do not lie inside the 8 bytes"));
}

TEST(Verify, RanksMustBeDistinctDevicesThatIncludeTheRoot) {
  const std::map<std::vector<NodeIndex>, std::string> faults{
      {{}, "no ranks"}, {{0}, "the root is 1"}, {{0, 0}, "listed twice"}, {{0, 2}, "'sw' is a switch"}, {{7}, "node 7"},
  };
  for (const auto& [ranks, fault] : faults) {
    Trial trial = star_trial(2, Collective::broadcast, 8);
    trial.schedule.root = 1;
    trial.schedule.ranks = ranks;
    EXPECT_TRUE(fails_at(trial, std::nullopt, fault));
  }
}

TEST(Verify, TakesTheLargestSizeAndNoMore) {
  const std::uint64_t size = Schedule::max_size.count();
  Trial trial = star_trial(2, Collective::alltoall, size);
  add_step(trial.schedule, copy, size / 2, size / 2, {0, 2, 1});
  add_step(trial.schedule, copy, size, size / 2, {1, 2, 0});
  EXPECT_TRUE(verdict_on(trial).valid);
  trial.schedule.size = Bytes(size + 1);
  EXPECT_THROW(verdict_on(trial), Error);
}

TEST(Verify, RefusesANegativeMessageCost) {
  const Trial trial = star_trial(1, Collective::broadcast, 8);
  EXPECT_THROW(verify(trial.topology, trial.schedule, Duration(-1)), Error);
}

TEST(Verify, RefusesStepsThatSpanTooManyPartialSums) {
  constexpr std::uint64_t size = 4000;
  Trial trial = star_trial(3, Collective::allreduce, size);
  for (std::uint64_t byte = 0; byte < size; byte += 2) {
    add_step(trial.schedule, reduce, byte, 1, {1, 3, 0});
  }
  for (int repeat = 0; repeat < 1300; ++repeat) {
    add_step(trial.schedule, copy, 0, size, {0, 3, 2}, repeat > 0);
  }
  EXPECT_THROW(verdict_on(trial), Error);
}

TEST(Verify, FindsOneWrongStepInTwoHundredThousand) {
  constexpr NodeIndex ranks = 64;
  constexpr std::uint64_t chunks = std::uint64_t{25} * ranks;
  Trial trial = star_trial(ranks, Collective::allreduce, chunks * 4096);
  for (NodeIndex rank = 0; rank < ranks; ++rank) {
    trial.schedule.routes.push_back({rank, ranks, (rank + 1) % ranks});
  }
  for (std::uint32_t hop = 0; hop < 2 * (ranks - 1); ++hop) {
    for (std::uint32_t chunk = 0; chunk < chunks; ++chunk) {
      trial.schedule.steps.push_back(
          {chunk * std::uint64_t{4096}, 4096, (chunk + hop) % ranks, hop < ranks - 1 ? reduce : copy});
    }
  }
  ASSERT_GT(trial.schedule.steps.size(), 200'000);
  EXPECT_TRUE(verdict_on(trial).valid);
  trial.schedule.steps[190'000].operation = reduce;
  EXPECT_TRUE(fails_at(trial, 190'000, "twice"));
}

TEST(Collective, TakesTheSpellingsOfNcclTests) {
  EXPECT_EQ(parse_collective("all_reduce_perf"), Collective::allreduce);
  EXPECT_EQ(parse_collective("ReduceScatter"), Collective::reducescatter);
  EXPECT_EQ(parse_collective("all-to-all"), Collective::alltoall);
  EXPECT_EQ(parse_collective("reduce_perf_mpi"), Collective::reduce);
  EXPECT_THROW(parse_collective("gather_perf"), Error);
}

}  // namespace
}  // namespace topoplan::test
