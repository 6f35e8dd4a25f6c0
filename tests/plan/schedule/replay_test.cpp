#include <fmt/format.h>
#include <gtest/gtest.h>

#include <sstream>

#include "plan/schedule/random_schedules.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

TEST(Replay, GivesTheSameVerdictsAndTimes) {
  Scratch scratch;
  std::vector<std::string> command{"python3", TOPOPLAN_TESTS_DIR "/plan/schedule/replay_many.py",
                                   TOPOPLAN_TESTS_DIR "/judges"};
  std::vector<Verdict> verdicts;
  for (int seed = 0; seed < 600; ++seed) {
    std::mt19937 random(seed);
    const std::size_t ranks = 2 + random() % 6;
    // replay.py takes only sizes that the ranks divide.
    Trial trial = random_trial(random, ranks, ranks * (1 + random() % 6));
    if (seed % 3 != 0) {
      mutate(random, trial);
    }
    verdicts.push_back(verify(trial.topology, trial.schedule, Duration()));
    command.push_back(scratch.write(fmt::format("topology{}", seed), to_json(trial.topology)));
    command.push_back(scratch.path(fmt::format("schedule{}", seed)));
    save_schedule(trial.topology, trial.schedule, command.back());
  }
  const Outcome replay = run_program(command);
  ASSERT_EQ(replay.status, 0) << replay.err;
  std::istringstream lines(replay.out);
  for (std::size_t seed = 0; seed < verdicts.size(); ++seed) {
    SCOPED_TRACE(seed);
    std::string answer;
    ASSERT_TRUE(lines >> answer);
    ASSERT_EQ(verdicts[seed].valid, answer != "wrong") << verdicts[seed].fault;
    if (verdicts[seed].valid) {
      EXPECT_DOUBLE_EQ(verdicts[seed].time.seconds(), std::stod(answer));
    }
  }
}

}  // namespace
}  // namespace topoplan::test
