#include "topoplan/parallel.hpp"

#include <gtest/gtest.h>

#include <map>

namespace topoplan {
namespace {

using Volumes = std::map<std::uint32_t, std::uint64_t>;

/// What a rank sends to each other in a model with 512 bytes of activations and 128 in a square matrix.
Volumes sent_by(std::uint32_t rank, std::string_view degrees) {
  Volumes sent;
  const ModelShape model{.layers = 4, .hidden = 8, .sequence = 16, .batch = 2};
  for (const Traffic& row : training_traffic(parse_parallelism(degrees), model)) {
    if (row.from == rank) {
      sent[row.to] += row.bytes.count();
    }
  }
  return sent;
}

// Megatron's own example: 16 ranks with tp=2 and pp=4 have the groups [0, 1], [0, 2] and [0, 4, 8, 12].
TEST(TrainingTraffic, FollowsMegatronsOrder) {
  EXPECT_EQ(sent_by(0, "tp=2,dp=2,pp=4"), (Volumes{{1, 4 * 512}, {2, 12 * 64}, {4, 256}}));
  EXPECT_EQ(sent_by(7, "pp=4,dp=2,tp=2"), (Volumes{{6, 4 * 512}, {5, 12 * 64}, {3, 256}, {11, 256}}));
  EXPECT_EQ(sent_by(12, "tp=2,dp=2,pp=4"), (Volumes{{13, 4 * 512}, {14, 12 * 64}, {8, 256}}));
}

TEST(TrainingTraffic, ContextRanksAlsoShareGradients) {
  EXPECT_EQ(sent_by(1, "cp=2,dp=2"), (Volumes{{0, 6 * 4 * 256}, {2, 12 * 512 * 3 / 2}}));
}

TEST(TrainingTraffic, ExpertsShareOutTheDataParallelRanks) {
  EXPECT_EQ(rank_count(parse_parallelism("dp=4,ep=2")), 4);
  EXPECT_EQ(sent_by(1, "dp=4,ep=2"), (Volumes{{0, 4 * 4 * 512}, {2, 4 * 512 * 3 / 2}, {3, 8 * 512}}));
}

TEST(Parallelism, IsReadAsPeopleTypeIt) {
  EXPECT_EQ(parse_parallelism(" TP = 8, pp=4 ,Dp=16"), (Parallelism{.tp = 8, .dp = 16, .pp = 4}));
  EXPECT_EQ(parse_parallelism("cp=2,ep=8"), (Parallelism{.cp = 2, .dp = 4, .ep = 8}));
}

TEST(Parallelism, RefusesWhatCannotBe) {
  for (const char* text : {"", "tp", "tp=", "tp=0", "tp=-1", "tp=2.5", "xp=2", "tp=2,tp=2", "tp=2=2", "dp=2,ep=4",
                           "tp=65536,dp=65536", "dp=65536,ep=65536"}) {
    EXPECT_THROW(training_traffic(parse_parallelism(text)), Error) << text;
  }
  EXPECT_THROW(training_traffic({.tp = 0}), Error);
  EXPECT_THROW(training_traffic({.tp = 2}, {.layers = 0}), Error);
  EXPECT_THROW(training_traffic({.dp = 2}, {.hidden = 4'000'000'000}), Error);
}

}  // namespace
}  // namespace topoplan
