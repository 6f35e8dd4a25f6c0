// On star_trial's links 1000 bytes take 1 us to send and another to arrive, so each time here can be worked by hand.
#include "plan/schedule/simulate.hpp"

#include <gtest/gtest.h>

#include "plan/schedule/random_schedules.hpp"

namespace topoplan::test {

using namespace planner::scheduling;

namespace {

double microseconds(const Trial& trial, Duration message_cost = {}) {
  return simulate(trial.topology, trial.schedule, message_cost).seconds() * 1e6;
}

TEST(Simulate, StoresAndForwardsAndPaysForAMessageOnEachHop) {
  Trial trial = star_trial(2, Collective::broadcast, 3000);
  EXPECT_EQ(microseconds(trial), 0);
  add_step(trial.schedule, Operation::copy, 0, 3000, {0, 2, 1});
  EXPECT_NEAR(microseconds(trial), 8, 1e-9);
  EXPECT_NEAR(microseconds(trial, 5_us), 18, 1e-9);
}

TEST(Simulate, ChunksFollowEachOtherWithoutWaitingForLatency) {
  Trial trial = star_trial(2, Collective::broadcast, 3000);
  for (const std::uint64_t offset : {0, 1000, 2000}) {
    add_step(trial.schedule, Operation::copy, offset, 1000, {0, 2, 1});
  }
  EXPECT_NEAR(microseconds(trial), 6, 1e-9);
}

TEST(Simulate, ParallelLinksAddUpAndTakeTheLongerLatency) {
  Trial trial = star_trial(2, Collective::broadcast, 4000, true);
  trial.topology.add_link(0, 2, {.bandwidth = 3_GBps, .latency = 7_us});
  trial.topology.add_link(0, 2, {.bandwidth = 9_GBps, .latency = 9_us, .status = LinkStatus::inactive});
  trial.topology.add_link(2, 0, {.bandwidth = 9_GBps, .latency = 9_us, .directed = true});
  add_step(trial.schedule, Operation::copy, 0, 4000, {0, 2});
  EXPECT_NEAR(microseconds(trial), 8, 1e-9);
}

TEST(Simulate, ReductionsIntoOnePlaceOverlapButCopiesDoNot) {
  Trial trial = star_trial(2, Collective::reduce, 1000, true);
  add_step(trial.schedule, Operation::reduce, 0, 1000, {0, 2});
  add_step(trial.schedule, Operation::reduce, 0, 1000, {1, 2});
  EXPECT_NEAR(microseconds(trial), 2, 1e-9);
  trial.schedule.steps[1].operation = Operation::copy;
  EXPECT_NEAR(microseconds(trial), 4, 1e-9);
}

TEST(Simulate, AStepWaitsOnlyForTheBytesThatItTouches) {
  Trial trial = star_trial(3, Collective::reduce, 2000);
  add_step(trial.schedule, Operation::reduce, 0, 1000, {2, 3, 1});
  add_step(trial.schedule, Operation::reduce, 1000, 1000, {1, 3, 0});
  EXPECT_NEAR(microseconds(trial), 4, 1e-9);
  trial.schedule.steps[1].offset = 999;
  EXPECT_NEAR(microseconds(trial), 8, 1e-9);
}

TEST(Simulate, AWriteWaitsForEarlierReadersOutsideItsGroup) {
  Trial trial = star_trial(3, Collective::reduce, 1000);
  add_step(trial.schedule, Operation::reduce, 0, 1000, {1, 3, 0});
  add_step(trial.schedule, Operation::reduce, 0, 1000, {2, 3, 1});
  EXPECT_NEAR(microseconds(trial), 8, 1e-9);
  trial.schedule.steps[1].with_previous = true;
  EXPECT_NEAR(microseconds(trial), 4, 1e-9);
}

TEST(Simulate, OfTwoStepsFreedAtOnceTheEarlierGoesFirst) {
  Trial trial = star_trial(4, Collective::allgather, 4000, true);
  add_step(trial.schedule, Operation::copy, 0, 1000, {0, 4});
  add_step(trial.schedule, Operation::copy, 1000, 1000, {1, 4});
  add_step(trial.schedule, Operation::copy, 1000, 1000, {4, 2});
  add_step(trial.schedule, Operation::copy, 0, 1000, {4, 2});
  add_step(trial.schedule, Operation::copy, 1000, 1000, {2, 4, 3});
  EXPECT_NEAR(microseconds(trial), 8, 1e-9);
}

TEST(Simulate, NeedsTheBandwidthOnlyOfLinksInUse) {
  Trial trial = star_trial(2, Collective::broadcast, 1000);
  trial.topology.add_link(0, 1, {});
  add_step(trial.schedule, Operation::copy, 0, 1000, {0, 2, 1});
  EXPECT_NEAR(microseconds(trial), 4, 1e-9);
  add_step(trial.schedule, Operation::copy, 0, 1000, {0, 1});
  EXPECT_THROW(microseconds(trial), Error);
}

}  // namespace
}  // namespace topoplan::test
