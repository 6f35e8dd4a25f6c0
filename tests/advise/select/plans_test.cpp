#include <fmt/format.h>

#include "support/run.hpp"
#include "support/samples.hpp"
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

TEST(ExecutionPlans, KnowTheSizesThatTheirChunksDivide) {
  const std::string gpu = R"({"input_chunks": 3, "output_chunks": 2})";
  std::string text = plan_text(R"("buffer_alignment": 32,)", gpu + "," + gpu);
  EXPECT_EQ(plan_from(text).size_step, 192_B);
  EXPECT_EQ(plan_from(text.replace(text.find("allreduce"), 9, "reducescatter")).size_step, 384_B);
  EXPECT_EQ(plan_from(plan_text("", R"({"input_chunks": 4, "output_chunks": 0}, {"input_chunks": 4})")).size_step, 0_B);
  EXPECT_EQ(plan_from(plan_text(R"("min_message_size": 4294967296,)")).least_size, 0_B) << "as MSCCL++ reads it";
}

TEST(ExecutionPlans, SaysWhenMscclppTakesAPlanAndFails) {
  Scratch folder;
  folder.write("a.json", plan_text("", R"({"input_chunks": 3}, {"input_chunks": 3})"));
  const Outcome unaligned = select_with_plans(folder.path(""));
  EXPECT_TRUE(mentions(unaligned.out, "MSCCL++ throws, as 1048576 bytes is no multiple of 48"));
  EXPECT_TRUE(mentions(unaligned.err, "throws"));
  folder.write("a.json", plan_text("", R"({"input_chunks": 4}, {"input_chunks": 4})"));
  EXPECT_EQ(select_with_plans(folder.path("")).err, "");
  const MscclppSetup setup{.world_size = 2, .ranks_per_node = 2, .plans = load_execution_plans(folder.path(""))};
  EXPECT_TRUE(mentions(select_mscclpp(setup, {.size = 1_MiB, .type = ElementType::float64}).warning, "data type"));
}

TEST(ExecutionPlans, OurExportsClaimOnlyASizeThatRuns) {
  Scratch folder;
  const Outcome exported = run_topoplan({"export", "dgx-h100", "--format", "mscclpp", "--size", "2MiB"});
  folder.write("ours.json", exported.out);
  const MscclppSetup setup{.world_size = 8, .ranks_per_node = 8, .plans = load_execution_plans(folder.path(""))};
  const MscclppChoice own = select_mscclpp(setup, {.size = 2_MiB});
  EXPECT_NE(own.plan, nullptr);
  EXPECT_EQ(own.warning, "");
  for (const Bytes size : {1_MB, Bytes((2_MiB).count() - 2), 2_MiB + 2_B}) {
    EXPECT_EQ(select_mscclpp(setup, {.size = size}).plan, nullptr) << size.count();
  }
}

TEST(ExecutionPlans, NamesThoseThatComeWithMscclpp) {
  const auto reason = [](const char* nodes, const char* size) {
    return run_topoplan(
               {"select", "dgx-h100", "allreduce", size, "--runtime", "mscclpp", "--in-place", "--nodes", nodes})
        .out;
  };
  EXPECT_TRUE(mentions(reason("2", "1MiB"), "allreduce_2nodes_128K_2M takes this call"));
  EXPECT_TRUE(mentions(reason("4", "64KiB"), "allreduce_4nodes_1K_64K takes this call"));
  EXPECT_TRUE(mentions(reason("2", "1000000"), "throws"));
  EXPECT_TRUE(mentions(reason("2", "4MiB"), "allreduce_2nodes_128K_2M is for other sizes"));
  EXPECT_TRUE(mentions(reason("4", "1MiB"), "registers it for 64 ranks"));
  EXPECT_FALSE(mentions(reason("3", "1MiB"), "default plan"));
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
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  const std::string folder = TOPOPLAN_SHARED_DIR "/data/mscclpp-plans";
  EXPECT_TRUE(mentions(select_with_plans(folder, "0,1").out, "\"allreduce_pkt\""));
  EXPECT_TRUE(mentions(select_with_plans(folder, "0-3").out, "\"allreduce_nvls\""));
  EXPECT_TRUE(mentions(select_with_plans(folder, "0-7").out, "\"default_allreduce_packet\""));
}

}  // namespace
}  // namespace topoplan::test
