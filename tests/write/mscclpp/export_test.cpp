#include <nlohmann/json.hpp>
#include <set>

#include "support/run.hpp"
#include "topoplan/io.hpp"
#include "topoplan/mscclpp.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/query.hpp"
#include "write/mscclpp/trial_run.hpp"

namespace topoplan::test {
namespace {

using namespace topoplan::literals;

constexpr std::array exportable{Collective::allreduce, Collective::allgather, Collective::reducescatter,
                                Collective::alltoall};

std::vector<NodeIndex> some_ranks(const Topology& topology, const std::vector<std::size_t>& places) {
  std::vector<NodeIndex> ranks;
  ranks.reserve(places.size());
  for (const std::size_t place : places) {
    ranks.push_back(topology.default_ranks().at(place));
  }
  return ranks;
}

TEST(MscclppExport, EveryCollectiveComputesInAndOutOfPlaceWhereRanksMustRelay) {
  const Topology box = load("dgx1-v100");
  unsigned seed = 0;
  for (const Collective collective : exportable) {
    for (const bool in_place : {false, true}) {
      const MscclppPlan exported = export_mscclpp(
          box,
          {.collective = collective, .size = 320_B, .ranks = some_ranks(box, {5, 0, 1, 2, 6}), .in_place = in_place});
      EXPECT_TRUE(computes_its_collective(exported.json, ++seed)) << to_string(collective) << in_place;
    }
  }
}

TEST(MscclppExport, EveryAlgorithmComputesAnAllreduce) {
  const Topology box = load("dgx-h100");
  unsigned seed = 0;
  for (const char* algorithm :
       {"ring", "tree", "double-tree", "halving-doubling", "recursive-doubling", "direct", "in-switch", "packing"}) {
    for (const bool in_place : {false, true}) {
      const MscclppPlan exported = export_mscclpp(
          box, {.size = 128_B, .ranks = some_ranks(box, {0, 1, 2, 3}), .algorithm = algorithm, .in_place = in_place});
      EXPECT_EQ(exported.algorithm, algorithm);
      EXPECT_TRUE(computes_its_collective(exported.json, ++seed)) << algorithm << in_place;
    }
  }
}

TEST(MscclppExport, MorePeersThanOneOperationOrBlockTakesAreSplit) {
  const MscclppPlan exported = export_mscclpp(load("full-mesh:18"), {.size = 32_B, .algorithm = "direct"});
  EXPECT_TRUE(mentions(exported.json, "sem_acquire"));
  EXPECT_TRUE(computes_its_collective(exported.json, 1));
}

TEST(MscclppExport, TheCubeMeshKeepsItsBestPlanAndUsesOnlyNvlinks) {
  const Topology box = load("dgx1-v100");
  const MscclppPlan exported = export_mscclpp(box, {.collective = Collective::allgather, .size = 64_MiB});
  EXPECT_TRUE(exported.warnings.empty());
  EXPECT_GE(exported.thread_blocks, 32);
  EXPECT_LE(exported.thread_blocks, 80);
  EXPECT_EQ((64_MiB).count() % exported.size_step.count(), 0);
  const std::vector<NodeIndex> ranks = box.default_ranks();
  const auto plan = nlohmann::json::parse(exported.json);
  for (const auto& gpu : plan.at("gpus")) {
    const auto peers = gpu.at("channels").at(0).at("connected_to").get<std::set<std::size_t>>();
    EXPECT_EQ(peers.size(), 4);
    for (const std::size_t peer : peers) {
      EXPECT_TRUE(nvlink_between(box, ranks.at(gpu.at("id").get<std::size_t>()), ranks.at(peer)));
    }
  }
}

TEST(MscclppExport, ASizeWithFewFactorsOfTwoStillGetsManyBlocks) {
  const MscclppPlan exported = export_mscclpp(load("gh200-quad"), {.size = 1_MB});
  EXPECT_EQ(1'000'000 % exported.size_step.count(), 0);
  EXPECT_GE(exported.thread_blocks, 8);
}

TEST(MscclppExport, ALargeSizeThatNoPipelineDividesIsStillProven) {
  const Topology box = load("ring:4");
  const MscclppPlan exported = export_mscclpp(box, {.size = 2'000'000'064_B, .algorithm = "ring"});
  EXPECT_TRUE(mentions(exported.json, R"("min_message_size": 2000000064, "max_message_size": 2000000064)"));
  EXPECT_TRUE(verify_mscclpp(box, exported.json).valid);
}

TEST(MscclppExport, WhereTheBestDoesNotFitAnotherIsWrittenWithAWarning) {
  const Topology torus = load("torus:4x8");
  const std::string best = plan(torus, {.size = 1_MiB}).algorithm;
  const MscclppPlan exported = export_mscclpp(torus, {.size = 1_MiB});
  EXPECT_NE(exported.algorithm, best);
  ASSERT_EQ(exported.warnings.size(), 1);
  EXPECT_TRUE(mentions(exported.warnings.front(), best + ", does not fit"));
  EXPECT_TRUE(computes_its_collective(exported.json, 1));
}

TEST(MscclppExport, TheTrialRunNoticesAMissingWait) {
  const Topology box = load("ring:4");
  std::string json = export_mscclpp(box, {.size = 64_B, .algorithm = "ring"}).json;
  for (std::size_t at = 0; (at = json.find("\"wait\"", at)) != std::string::npos;) {
    json.replace(at, 6, "\"nop\"");
  }
  EXPECT_FALSE(computes_its_collective(json, 1));
}

TEST(MscclppExport, TheCommandNeedsNoFurtherFlagAndVerifyReadsItsOutput) {
  const Outcome exported = run_topoplan({"export", "mi300x", "--devices", "1,4", "--format", "mscclpp"});
  ASSERT_EQ(exported.status, 0) << exported.err;
  EXPECT_TRUE(mentions(exported.err, "allreduce by"));
  const Outcome verified = run_topoplan({"verify", "mi300x", "-", "--devices", "1,4", "--json"}, exported.out);
  EXPECT_EQ(verified.status, 0);
  EXPECT_TRUE(mentions(verified.out, "\"valid\": true"));
}

TEST(MscclppExport, WhatTheRuntimeCannotDoIsRefused) {
  const auto export_with = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"export", "--format", "mscclpp"});
    return run_topoplan(words);
  };
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--nodes", "2"}), "one host"));
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--collective", "broadcast"}), "no root"));
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--collective", "reduce"}), "no root"));
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--devices", "3"}), "2 to 64 GPUs"));
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--size", "1000"}), "such as 1008"));
  EXPECT_TRUE(refused(export_with({"dgx-a100", "--size", "2GiB"}), "32-bit"));
  EXPECT_TRUE(refused(export_with({"trn1.32xlarge"}), "NVIDIA and AMD"));
  EXPECT_TRUE(refused(export_with({"ring:40", "--algorithm", "ring", "--collective", "allgather", "--size", "640"}),
                      "thread blocks at once"));
}

}  // namespace
}  // namespace topoplan::test
