#include "topoplan/report.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "write/report/activity.hpp"
#include "write/report/matrix.hpp"
#include "write/report/study.hpp"

namespace topoplan::test {
namespace {

Topology pair_with(std::optional<Bandwidth> rate, const std::string& name = "a", NodeKind kind = NodeKind::cuda) {
  Topology pair;
  pair.add_node({.id = name, .kind = kind});
  pair.add_node({.id = "b", .kind = kind});
  pair.add_link(name, "b", {.kind = LinkKind::nvlink, .bandwidth = rate});
  return pair;
}

TEST(Timeline, ALanesAreaIsTheTimeThatItsBytesTake) {
  const Topology box = load("dgx1-v100");
  const Plan best = plan(box, {.size = 1_MiB, .ranks = {0, 1, 2, 3}, .algorithm = "ring"});
  const Schedule schedule = best.schedule();
  std::map<std::tuple<NodeIndex, NodeIndex, Operation>, double> seconds;
  for (const Step& step : schedule.steps) {
    const std::vector<NodeIndex>& route = schedule.routes[step.route];
    for (std::size_t hop = 1; hop < route.size(); ++hop) {
      const Bandwidth rate = link_between(box, route[hop - 1], route[hop]).value().bandwidth.value();
      seconds[{route[hop - 1], route[hop], step.operation}] +=
          (Bytes(step.bytes) / rate + default_message_cost).seconds();
    }
  }
  const auto area = [&](const write::reporting::Lane::Shares& shares) {
    double sum = 0;
    for (const double share : shares) {
      EXPECT_LE(share, 1 + 1e-9);
      sum += share * best.seconds / static_cast<double>(shares.size());
    }
    return sum;
  };
  double drawn = 0;
  for (const write::reporting::LinkSort& sort : write::reporting::activity_of(box, {best}, best).sorts) {
    for (const write::reporting::Lane& lane : sort.examples) {
      EXPECT_NEAR(area(lane.reducing), (seconds[{lane.from, lane.to, Operation::reduce}]), 1e-12);
      EXPECT_NEAR(area(lane.copying), (seconds[{lane.from, lane.to, Operation::copy}]), 1e-12);
    }
    drawn += (area(sort.mean.reducing) + area(sort.mean.copying)) * static_cast<double>(sort.count);
  }
  for (const auto& [link, time] : seconds) {
    drawn -= time;
  }
  EXPECT_NEAR(drawn, 0, 1e-12);
}

TEST(Timeline, TooLongAScheduleGivesWayToASmallerSizeOfItsAlgorithm) {
  const Topology ring = load("ring:4");
  std::vector<Plan> sweep{plan(ring, {.size = 1_KiB, .algorithm = "ring"}),
                          plan(ring, {.size = 4_KiB, .algorithm = "tree"}),
                          plan(ring, {.size = 16_KiB, .algorithm = "ring"})};
  EXPECT_EQ(write::reporting::activity_of(ring, sweep, sweep[1]).size, 4_KiB);
  sweep[2].steps = Schedule::max_steps;
  EXPECT_EQ(write::reporting::activity_of(ring, sweep, sweep[2]).size, 1_KiB);
  sweep[0].steps = sweep[1].steps = Schedule::max_steps;
  EXPECT_THROW(write::reporting::activity_of(ring, sweep, sweep[2]), Error);
}

TEST(HeatMap, ASampleOfAClusterHasTheHostThatDiffers) {
  const Topology cluster = damaged(replicate(load("dgx-h100"), 128), {.without = {"node77/nic3"}});
  const write::reporting::Matrix matrix = write::reporting::matrix_of(cluster, cluster.default_ranks(), {});
  EXPECT_LE(matrix.devices.size(), 32);
  EXPECT_EQ(matrix.sorts_left_out, 0);
  for (const char* id : {"node0/gpu0", "node77/gpu3"}) {
    EXPECT_EQ(std::ranges::count(matrix.devices, cluster.index(id)), 1) << id;
  }
}

TEST(Report, APartThatCannotBeSaysWhyAndTheOthersAppear) {
  const std::string page = report(pair_with(std::nullopt));
  for (const char* part : {"There is no plan: ", "There is no timeline: ", "title=\"unknown\"", "drawing\"><svg"}) {
    EXPECT_TRUE(mentions(page, part));
  }
  EXPECT_TRUE(mentions(report(Topology()), "there is no device to take part"));
}

TEST(Report, NamesTheLibraryThatTheDevicesRun) {
  for (const auto& [kind, library] : {std::pair(NodeKind::cuda, ">NCCL,"), std::pair(NodeKind::rocm, ">RCCL,"),
                                      std::pair(NodeKind::neuron, ">NCCL-like library,")}) {
    EXPECT_TRUE(mentions(report(pair_with(25_GBps, "a", kind)), library));
  }
}

TEST(Report, ThePredictedRangeEndsAtTheLimit) {
  const Topology pair = pair_with(25_GBps, "a", NodeKind::neuron);
  const Duration limit = 1_GiB / 25_GBps;
  const write::reporting::Study study = write::reporting::study_of(pair, {});
  EXPECT_NEAR(study.prediction(1_GiB)->low.seconds(), limit.seconds(), 1e-9);
  EXPECT_EQ(study.prediction(1_GiB)->time, predict(pair, {.size = 1_GiB}).time);
}

TEST(Report, PredictsForTheProtocolThatTheLogForces) {
  const Topology pair = pair_with(25_GBps);
  const BenchmarkRun run{.collectives = {Collective::allreduce},
                         .fewest_ranks = 2,
                         .most_ranks = 2,
                         .rows = {{.size = 1_GiB, .time = 1_GiB / 9_GBps, .busbw = 9_GBps}},
                         .messages = {{.text = "NCCL_PROTO set by environment to LL"}}};
  const Duration forced = predict(pair, {.size = 1_GiB, .options = {.protocol = NcclProtocol::ll}}).time;
  ASSERT_GT(forced, predict(pair, {.size = 1_GiB}).time);
  EXPECT_EQ(write::reporting::study_of(pair, {.log = {run}}).prediction(1_GiB)->time, forced);
}

TEST(Report, StaysSmallWhateverTheNamesAndTheLog) {
  BenchmarkRun run{.collectives = {Collective::allreduce}, .fewest_ranks = 2, .most_ranks = 2};
  for (std::uint64_t row = 1; row <= 500; ++row) {
    run.rows.push_back({.size = 1_MiB * row, .time = 1_MiB * row / 1_GBps, .busbw = 1_GBps, .wrong = true});
  }
  const std::string page = report(pair_with(25_GBps, std::string(100'000, '<')), {.log = std::vector(60, run)});
  EXPECT_LT(page.size(), 300'000);
  EXPECT_TRUE(mentions(page, "of 500 rows"));
  EXPECT_TRUE(mentions(page, "53 further runs"));
}

TEST(Report, WhatProgressThrowsComesThrough) {
  struct Stop {};
  const auto stop = [](std::string_view work) {
    if (work.starts_with("timing")) {
      throw Stop();
    }
  };
  EXPECT_THROW(report(load("ring:2"), {.progress = stop}), Stop);
}

TEST(Report, RefusesAWrongRequest) {
  const Topology ring = load("ring:2");
  EXPECT_THROW(report(ring, {.size = Bytes()}), Error);
  EXPECT_THROW(report(ring, {.ranks = {0, 99}}), Error);
  EXPECT_THROW(report(ring, {.ranks = {0, 0}}), Error);
  EXPECT_THROW(report(ring, {.collective = Collective::broadcast, .root = 2}), Error);
}

TEST(ReportCommand, DamageIsComparedWithTheWholeMachine) {
  const Outcome outcome = run_topoplan({"report", "ring:2", "--slow", "0:1=50%", "-o", "-"});
  EXPECT_TRUE(mentions(outcome.out, "What if:"));
  // The launch and the steps take no longer, so it is a little less than twice the time.
  const std::string_view phrase = "this one takes ";
  EXPECT_NEAR(std::stod(outcome.out.substr(outcome.out.find(phrase) + phrase.size())), 98.5, 1.5);
}

TEST(ReportCommand, BadInputLeavesEveryFileWhole) {
  Scratch scratch;
  const std::string page = scratch.write("report.html", "old");
  const std::string log = scratch.write("run.log", "no benchmark");
  EXPECT_TRUE(refused(run_topoplan({"report", "ring:2"}), "-o report.html"));
  EXPECT_TRUE(refused(run_topoplan({"report", "ring:2", "--size", "0", "-o", page}), "the size must be"));
  EXPECT_TRUE(refused(run_topoplan({"report", "ring:2", "--log", log, "-o", page}), "run.log"));
  EXPECT_TRUE(refused(run_topoplan({"report", "ring:2", "--log", log, "-o", log}), "run.log"));
  EXPECT_EQ(scratch.read("run.log"), "no benchmark");
  EXPECT_TRUE(refused(run_topoplan({"report", "-", "--log", "-", "-o", page}), "both be standard input"));
  EXPECT_EQ(scratch.read("report.html"), "old");
  EXPECT_EQ(scratch.read("run.log"), "no benchmark");

  const Outcome done = run_topoplan({"report", "ring:2", "-o", page, "--json"});
  EXPECT_TRUE(mentions(done.out, fmt::format("{}", scratch.read("report.html").size())));
}

}  // namespace
}  // namespace topoplan::test
