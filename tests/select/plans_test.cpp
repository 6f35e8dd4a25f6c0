#include <fmt/format.h>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/select.hpp"

namespace topoplan::test {
namespace {

std::string plan_text(std::string_view members, std::string_view gpus = "{}, {}") {
  return fmt::format(R"({{"name": "mine", "collective": "allreduce", {} "gpus": [{}]}})", members, gpus);
}

ExecutionPlan plan_from(const std::string& text) {
  Scratch folder;
  return load_execution_plans(folder.write("plan.json", text)).at(0);
}

Outcome select_with_plans(const std::string& folder, const std::string& devices = "0,1") {
  return run_topoplan({"select", "dgx-h100", "allreduce", "1MiB", "--runtime", "mscclpp", "--plans", folder,
                       "--devices", devices, "--in-place", "--json"});
}

TEST(ExecutionPlans, ReadsWhatAPlanServes) {
  const ExecutionPlan plan =
      plan_from(plan_text(R"("inplace": false, "min_message_size": 16, "max_message_size": 64,)"));
  EXPECT_EQ(plan.world_size, 2U);
  EXPECT_EQ(plan.ranks_per_node, 2U);
  EXPECT_EQ(plan.buffers, BufferMode::out_of_place);
  EXPECT_EQ(plan.least_size, 16_B);
  EXPECT_EQ(plan.most_size, 64_B);
  EXPECT_EQ(plan_from("\xEF\xBB\xBF" + plan_text("")).buffers, BufferMode::any);
}

TEST(ExecutionPlans, FindsTheNodesFromTheChannels) {
  const auto four_gpus = [](std::string_view near_kind, std::string_view far_kind) {
    std::string gpus;
    for (const unsigned gpu : {0U, 1U, 2U, 3U}) {
      gpus += fmt::format(R"({}{{"channels": [{{"channel_type": "{}", "connected_to": [{}]}},
                                              {{"channel_type": "{}", "connected_to": [{}]}}]}})",
                          gpu == 0 ? "" : ",", near_kind, gpu ^ 1U, far_kind, gpu ^ 2U);
    }
    return gpus;
  };
  EXPECT_EQ(plan_from(plan_text("", four_gpus("memory", "port"))).ranks_per_node, 2U);
  EXPECT_EQ(plan_from(plan_text("", four_gpus("memory", "memory"))).ranks_per_node, 4U);
  EXPECT_EQ(plan_from(plan_text("", four_gpus("port", "port"))).ranks_per_node, 4U);
  EXPECT_EQ(plan_from(plan_text(R"("nranks_per_node": 1,)", four_gpus("port", "port"))).ranks_per_node, 1U);
}

TEST(ExecutionPlans, SaysWhyNoneMatchesAndWhenSeveralDo) {
  Scratch folder;
  folder.write("notes.txt", "no plan");
  EXPECT_TRUE(mentions(select_with_plans(folder.path("")).err, "holds no execution plans"));
  folder.write("b.json", plan_text(""));
  EXPECT_TRUE(mentions(select_with_plans(folder.path(""), "0-3").out, "b.json is for another number of ranks"));
  folder.write("a.json", plan_text(R"("inplace": true,)"));
  const Outcome both = select_with_plans(folder.path(""));
  EXPECT_TRUE(mentions(both.out, "\"mine\""));
  EXPECT_TRUE(mentions(both.out, folder.path("a.json")));
  EXPECT_TRUE(mentions(both.err, "any of them: a.json, b.json"));
}

TEST(ExecutionPlans, RefusesWhatIsMalformed) {
  Scratch folder;
  EXPECT_TRUE(refused(select_with_plans(folder.path("absent")), "No such file"));
  for (const std::string& text :
       {std::string("{"), std::string("[]"), plan_text("", ""), plan_text(R"("inplace": "yes",)"),
        plan_text(R"("nranks_per_node": 3,)"), plan_text(R"("min_message_size": 2, "max_message_size": 1,)"),
        plan_text("", R"({"channels": [{"channel_type": "memory", "connected_to": [1]}]})")}) {
    folder.write("bad.json", text);
    EXPECT_TRUE(refused(select_with_plans(folder.path("")), "bad.json: line 1")) << text;
  }
}

TEST(ExecutionPlans, MatchesRealPlans) {
  if (std::string_view(TOPOPLAN_SHARED_DIR).empty()) {
    GTEST_SKIP() << "needs TOPOPLAN_SHARED_DIR";
  }
  const std::string folder = TOPOPLAN_SHARED_DIR "/data/mscclpp-plans";
  EXPECT_TRUE(mentions(select_with_plans(folder, "0,1").out, "\"allreduce_pkt\""));
  EXPECT_TRUE(mentions(select_with_plans(folder, "0-3").out, "\"allreduce_nvls\""));
  EXPECT_TRUE(mentions(select_with_plans(folder, "0-7").out, "\"default_allreduce_packet\""));
}

}  // namespace
}  // namespace topoplan::test
