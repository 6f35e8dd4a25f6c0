#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "base/words.hpp"
#include "read/formats/helpers.hpp"
#include "read/logs/made_up_log.hpp"
#include "support/run.hpp"
#include "support/samples.hpp"
#include "topoplan/benchmark_log.hpp"

namespace topoplan::test {
namespace {

using Collectives = std::vector<Collective>;

BenchmarkRun only_run(const std::string& text) {
  const std::vector<BenchmarkRun> runs = parse_benchmark_log(text);
  EXPECT_EQ(runs.size(), 1U);
  return runs.front();
}

std::string complaint_about(const std::string& text) {
  try {
    parse_benchmark_log(text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

std::vector<std::vector<std::string>> shared_table(const std::string& name, char separator) {
  std::ifstream file(TOPOPLAN_SHARED_DIR "/data/nccl-tests/" + name);
  std::vector<std::vector<std::string>> rows;
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string_view> cells = words::split(line, separator);
    rows.emplace_back(cells.begin(), cells.end());
  }
  return rows;
}

TEST(LogReader, PublishedLogsAgreeWithTheirSweeps) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  std::map<std::string, std::vector<std::vector<std::string>>> sweeps;
  for (const auto& point : shared_table("measured.csv", ',')) {
    sweeps[point.front()].push_back(point);
  }
  int checked = 0;
  for (const auto& entry : shared_table("logs/INDEX.tsv", '\t')) {
    if (!sweeps.contains(entry.at(1))) {
      continue;
    }
    SCOPED_TRACE(entry[0]);
    const auto& points = sweeps[entry[1]];
    const auto runs = load_benchmark_log(TOPOPLAN_SHARED_DIR "/data/nccl-tests/logs/" + entry[0]);
    ASSERT_EQ(runs.size(), 1U);
    const BenchmarkRun& run = runs.front();
    EXPECT_EQ(run.collectives, Collectives{parse_collective(*(points[0].end() - 4))});
    EXPECT_EQ(run.ranks.size(), std::stoul(points[0][3]) * std::stoul(points[0][4]));
    EXPECT_FALSE(run.cut_short);
    EXPECT_EQ(std::ranges::count(run.rows, true, &BenchmarkRow::wrong), run.failed_validation ? 1 : 0);
    ASSERT_EQ(run.rows.size(), points.size());
    for (std::size_t row = 0; row < points.size(); ++row) {
      EXPECT_EQ(run.rows[row].size.count(), std::stoull(*(points[row].end() - 3)));
      EXPECT_NEAR(run.rows[row].time.seconds() * 1e6, std::stod(*(points[row].end() - 2)), 1e-6);
      EXPECT_NEAR(run.rows[row].busbw.bytes_per_second() / 1e9, std::stod(points[row].back()), 1e-6);
      EXPECT_TRUE(run.rows[row].in_place_time);
    }
    ++checked;
  }
  EXPECT_GE(checked, 7);
}

TEST(LogReader, PrefixesAndLineEndsChangeNothing) {
  const std::string clean = MadeUpLog{.hosts = 2}.text();
  const BenchmarkRun expected = only_run(clean);
  ASSERT_EQ(expected.rows.size(), 12U);
  for (const std::string line_end : {"\r\n", "\r", "\n\n", "\n[1,0]<stdout>:", "\n[prterun-a-7@1,0]<stdout>: ",
                                     "\n 0: ", "\n2025-03-01T10:00:00.5Z ", "\n> ", "\x1b[0m\n\xc2\xa0"}) {
    SCOPED_TRACE(line_end);
    const BenchmarkRun run = only_run(replaced('\n' + clean, "\n", line_end));
    EXPECT_EQ(run.collectives, Collectives{Collective::allreduce});
    EXPECT_EQ(run.ranks.size(), 16U);
    ASSERT_EQ(run.rows.size(), expected.rows.size());
    EXPECT_EQ(run.rows.back().time, expected.rows.back().time);
  }
}

TEST(LogReader, MessagesMaySplitARowEvenFromAHostThatStartsWithADigit) {
  const std::string info = "0box:900:900 [0] NCCL INFO AllReduce: 1000000 Bytes -> Algo RING proto LL 1 2 3 4\n";
  const BenchmarkRun run = only_run(MadeUpLog().banner() + "  1000000  250000  float  sum  -1" + info + info +
                                    "  100.00  10.00  17.50  0" + info + "  125.00  8.00  14.00  12\n");
  ASSERT_EQ(run.rows.size(), 1U);
  EXPECT_EQ(run.rows[0].time, 100_us);
  EXPECT_EQ(run.rows[0].in_place_time, 125_us);
  EXPECT_TRUE(run.rows[0].wrong);
  ASSERT_EQ(run.messages.size(), 3U);
  EXPECT_EQ(run.messages[2].host, "0box");
}

TEST(LogReader, ARowAloneGivesTheCollectiveAndTheRanks) {
  using enum Collective;
  const std::vector<std::tuple<std::string, Collectives, std::size_t>> cases = {
      {"8000000 2000000 float sum -1 80.0 100.00 150.00 0 80.0 100.00 150.00 0", {allreduce}, 4},
      {"8000000 2000000 float sum 80 100.00 175.00 2e-07 80 100.00 175.00 2e-07", {allreduce}, 8},
      {"8000000,2000000,float,sum,-1,80.0,100.00,150.00,0,80.0,100.00,150.00,0", {allreduce}, 4},
      {"8000000 500000 half sum -1 80.0 100.00 87.50 0 80.0 100.00 87.50 0", {reducescatter}, 8},
      {"8000000 500000 float none -1 80.0 100.00 75.00 0 80.0 100.00 75.00 0", {allgather}, 4},
      {"8000000 500000 float none -1 80.0 100.00 75.00 0 80.0 100.00 75.00 N/A", {alltoall}, 4},
      {"8000000 500000 float none -1 80.0 100.00 75.00 N/A 80.0 100.00 75.00 N/A", {allgather, alltoall}, 4},
      {"8000000 2000000 float none 0 80.0 100.00 100.00 0 80.0 100.00 100.00 0", {broadcast}, 1},
      {"8000000 2000000 float max 3 80.0 100.00 100.00 0 80.0 100.00 100.00 0", {reduce}, 1},
      {"8000000 2000000 float sum -1 80.0 100.00 100.00 0 80.0 100.00 100.00 N/A", {}, 1},
      {"8000000 500000 float none 0 80.0 100.00 75.00 0 80.0 100.00 75.00 0", {}, 4},
  };
  for (const auto& [row, collectives, ranks] : cases) {
    SCOPED_TRACE(row);
    const BenchmarkRun run = only_run(row);
    EXPECT_EQ(run.collectives, collectives);
    EXPECT_EQ(run.fewest_ranks, ranks);
    EXPECT_EQ(run.most_ranks, ranks == 1 ? SIZE_MAX : ranks);
    EXPECT_EQ(run.rows.at(0).time, 80_us);
    EXPECT_FALSE(run.rows.at(0).wrong);
  }
  const std::string unchecked = std::get<0>(cases[6]);
  EXPECT_EQ(only_run("$ ./build/alltoall_perf -c 0\n" + unchecked).collectives, Collectives{alltoall});
}

TEST(LogReader, NccomTestPrintsGibibytes) {
  const BenchmarkRun run = only_run(
      "size(B) count(elems) type time(us) algbw(GB/s) busbw(GB/s)\n"
      "1073741824 268435456 fp32 20000 50.00 93.75\n");
  EXPECT_EQ(run.rows.at(0).busbw, Bandwidth(93.75 * 1073741824));
  EXPECT_EQ(run.fewest_ranks, 16U);
  EXPECT_TRUE(run.ranks_are_cores);
}

TEST(LogReader, SeveralRunsAndEveryCutOfThem) {
  const std::string first = MadeUpLog{.gpus_each = 2}.text();
  const std::string second = MadeUpLog{.gpus_each = 4}.text();
  const BenchmarkRun whole = only_run(second);
  for (std::size_t kept = second.find("1024 ", 100); kept < second.find("# Out of"); kept += 3) {
    const auto runs = parse_benchmark_log(first + second.substr(0, kept));
    ASSERT_EQ(runs.size(), 2U) << kept;
    EXPECT_FALSE(runs[0].cut_short);
    EXPECT_TRUE(runs[1].cut_short);
    EXPECT_EQ(runs[1].ranks.size(), 4U);
    for (std::size_t row = 0; row < runs[1].rows.size(); ++row) {
      ASSERT_EQ(runs[1].rows[row].time, whole.rows[row].time) << kept;
    }
  }
}

TEST(LogReader, BadInputNamesItsLine) {
  const std::string good = "8000000 2000000 float sum -1 80.0 100.00 150.00 0 80.0 100.00 150.00 0\n";
  EXPECT_TRUE(mentions(complaint_about("hello\n"), "no benchmark found"));
  EXPECT_TRUE(mentions(complaint_about(good + replaced(good, "80.0", "80,0")), "line 2: expected a time"));
  EXPECT_TRUE(mentions(complaint_about(good + replaced(good, "80.0", "8.0")), "line 2: 8000000 bytes in 8 us is not"));
  EXPECT_TRUE(mentions(complaint_about(good + replaced(good, "8000000", "8E+6")), "line 2: a size and a count"));
  EXPECT_TRUE(mentions(complaint_about("8 2 float sum -1 80.0\n" + good), "line 1: this row lacks"));
}

TEST(LogReader, ALogWhoseRowsAreLostIsRefused) {
  const MadeUpLog log;
  EXPECT_TRUE(mentions(complaint_about(replaced(log.text(), "\n", " ")), "with its line ends"));
  EXPECT_TRUE(mentions(complaint_about(replaced(log.text(), "\n", "\\n")), "with its line ends"));
  EXPECT_TRUE(mentions(complaint_about(replaced(log.text(), log.rows(), "")), "no row of results"));
}

TEST(LogReader, TheBannerShowsThatAListOfRanksWasShortened) {
  const BenchmarkRun run = only_run(
      "# nThread 1 nGpus 8\n"
      "# Rank 0 Pid 7 on box device 0 [0x07] Some GPU\n"
      "8000000 2000000 float none 0 80.0 100.00 100.00 0 80.0 100.00 100.00 0\n");
  EXPECT_EQ(run.fewest_ranks, 8U);
  EXPECT_TRUE(run.ranks.empty());
}

}  // namespace
}  // namespace topoplan::test
