#include <gtest/gtest.h>

#include "read/logs/made_up_log.hpp"
#include "topoplan/benchmark_run.hpp"
#include "topoplan/groups.hpp"

namespace topoplan::test {
namespace {

/// Two hosts of eight GPUs, in groups of `group_size`. `colour` is as nccl-tests works it out.
BenchmarkRun split_run(int group_size, int (*colour)(int), int left_out = -1) {
  std::string text = "# nThread 1 nGpus 1 minBytes 1024 maxBytes 4294967296 step: 4(factor)\n";
  for (int rank = 0; rank < 16; ++rank) {
    text += rank == left_out
                ? ""
                : fmt::format("#  Rank {:2} Group {:2} Pid 900 on n{} device {} [0000:1b:00] NVIDIA H100\n", rank,
                              colour(rank), rank / 8, rank % 8);
  }
  const auto runs = parse_benchmark_log(text + MadeUpLog{.gpus_each = group_size}.rows());
  EXPECT_EQ(runs.size(), 1);
  return runs.front();
}

TEST(SplitRuns, AMaskGivesOneGroupForEachRail) {
  const BenchmarkRun run = split_run(2, [](int rank) { return rank & 7; });
  EXPECT_EQ(run.groups, parse_groups("mod:8", 16));
  ASSERT_EQ(run.all_ranks.size(), 16);
  EXPECT_EQ(run.all_ranks[11].host, "n1");
  EXPECT_EQ(run.all_ranks[11].device, 3);
  EXPECT_EQ(run.most_ranks, 2);
  EXPECT_EQ(run.ranks.at(1).host, "n1");
}

TEST(SplitRuns, NeedNoGroupZero) {
  const BenchmarkRun run = split_run(8, [](int rank) { return rank | 7; });
  EXPECT_EQ(run.groups, parse_groups("div:8", 16));
  EXPECT_EQ(run.ranks.size(), 8);
  EXPECT_EQ(run.fewest_ranks, 8);
}

TEST(SplitRuns, MayBeUneven) {
  EXPECT_EQ(split_run(6, [](int rank) { return rank % 3; }).groups, parse_groups("mod:3", 16));
}

TEST(SplitRuns, OneColourIsNoSplit) {
  const BenchmarkRun run = split_run(16, [](int rank) { return rank | 15; });
  EXPECT_TRUE(run.groups.empty() && run.all_ranks.empty());
  EXPECT_EQ(run.ranks.size(), 16);
}

TEST(SplitRuns, AShortenedListGivesNoGroups) {
  const BenchmarkRun run = split_run(
      2, [](int rank) { return rank & 7; }, 5);
  EXPECT_TRUE(run.groups.empty() && run.all_ranks.empty());
  EXPECT_EQ(run.most_ranks, 2);
}

}  // namespace
}  // namespace topoplan::test
