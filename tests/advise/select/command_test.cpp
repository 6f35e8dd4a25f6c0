#include <fmt/format.h>

#include "base/json_reader.hpp"
#include "base/words.hpp"
#include "support/run.hpp"

namespace topoplan::test {
namespace {

Outcome run_select(std::string_view line, std::string_view input = {}) {
  std::vector<std::string> arguments{"select"};
  for (const std::string_view word : words::split(line, ' ')) {
    arguments.emplace_back(word);
  }
  return run_topoplan(arguments, input);
}

JsonValue answer(std::string_view runtime, std::string_view line, std::string_view input = {}) {
  const Outcome outcome = run_select(fmt::format("{} --json --runtime {}", line, runtime), input);
  EXPECT_EQ(outcome.status, 0) << line << ": " << outcome.err;
  return parse_json(outcome.out);
}

std::string algorithm_in(const JsonValue& result) {
  return result.find("algorithm") != nullptr ? result.at("algorithm").string() : "none";
}

std::string unnamed_pair(std::string_view kind, std::string_view switch_members, std::string_view link_members) {
  return fmt::format(R"({{"format": "topoplan-topology", "version": 1,
      "nodes": [{{"id": "a", "kind": "{0}"}}, {{"id": "b", "kind": "{0}"}}, {{{1} "id": "s", "kind": "switch"}}],
      "links": [{{{2} "from": "a", "to": "s", "kind": "nvlink", "bandwidth": 1e11}},
                {{{2} "from": "s", "to": "b", "kind": "nvlink", "bandwidth": 1e11}}]}})",
                     kind, switch_members, link_members);
}

TEST(SelectCommand, TakesEachInputFromTheTopologyOrItsFlag) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"dgx-h100", "nvls_block_pipeline"},
      {"dgx-h100 --no-nvls", "fullmesh"},
      {"dgx-h100 --dtype uint8", "fullmesh"},
      {"dgx-h100 --symmetric-memory --cumem", "nvls_zero_copy"},
      {"dgx-h100 --compute-capability 10.0", "rsag_pipeline"},
      {"dgx-h100 --compute-capability sm_103a", "rsag_pipeline"},
      {"dgx-a100", "fullmesh"},
      {"dgx-a100 --nvls", "nvls_block_pipeline"},
      {"dgx-a100 --nccl-fallback --vendor amd", "fullmesh"},
      {"dgx-b200 --capture", "rsag_zero_copy"},
      {"dgx-b200 --symmetric-memory --cumem --dtype e5m2", "rsag_zero_copy"},
      {"dgx-b200 --symmetric-memory --cumem --dtype e5m2 --fp8-nvls", "nvls_zero_copy"},
      {"gh200-quad", "fullmesh"},
      {"mi300x --nccl-fallback", "fullmesh"},
  };
  for (const auto& [line, name] : cases) {
    EXPECT_EQ(algorithm_in(answer("mscclpp", line + " allreduce 64MiB")), "default_allreduce_" + name) << line;
  }
  EXPECT_EQ(algorithm_in(answer("mscclpp", "dgx-a100 allreduce 64MiB --nccl-fallback")), "none");
}

TEST(SelectCommand, InfersWhatItCanOfUnnamedGpusAndNamesTheFlagForTheRest) {
  const JsonValue unknown = answer("mscclpp", "- allreduce 64MiB", unnamed_pair("cuda", R"("aggregates": true,)", ""));
  EXPECT_EQ(algorithm_in(unknown), "default_allreduce_nvls_block_pipeline");
  EXPECT_TRUE(mentions(unknown.at("warnings").elements().at(0).string(), "--compute-capability"));

  const JsonValue by_links = answer("mscclpp", "- allreduce 64MiB", unnamed_pair("cuda", "", R"("generation": 5,)"));
  EXPECT_EQ(algorithm_in(by_links), "default_allreduce_rsag_pipeline");
  EXPECT_TRUE(by_links.at("warnings").elements().empty());

  EXPECT_TRUE(answer("mscclpp", "- allgather 1MiB", unnamed_pair("cuda", "", "")).at("warnings").elements().empty());
  EXPECT_TRUE(mentions(run_select("- allgather 1GiB --runtime mscclpp", unnamed_pair("other", "", "")).err,
                       "set it with --vendor"));
}

TEST(SelectCommand, RecommendsByTheFabric) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"gb200-nvl72 allreduce --nodes 4", "multi-node-nvls"},
      {"gb200-nvl72 allreduce --nodes 4 --no-nvls", "multi-node-nvlink"},
      {"gb200-nvl72 allreduce --nodes 4 --dtype uint8", "multi-node-nvlink"},
      {"gb200-nvl72 allreduce --nodes 36", "hierarchical"},
      {"dgx-h100 allreduce --nodes 4", "hierarchical"},
      {"dgx-a100 allgather --nodes 2", "hierarchical"},
      {"dgx-h100 allreduce --nodes 4 --devices-per-node 1", "flat"},
      {"dgx-h100 alltoall", "single-node"},
  };
  for (const auto& [line, strategy] : cases) {
    const JsonValue result = answer("mscclpp", line + " 1GiB");
    EXPECT_EQ(algorithm_in(result), "none") << line;
    EXPECT_EQ(result.at("recommendation").at("strategy").string(), strategy) << line;
  }
}

TEST(SelectCommand, ChoosesAmongWhatNcclOffers) {
  const auto offers = [](const std::string& line, std::string_view algorithm) {
    return run_select(line + " --runtime nccl --json").out.find(algorithm) != std::string::npos;
  };
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-h100 allreduce 8GiB")), "NVLS");
  EXPECT_EQ(answer("nccl", "dgx-a100 allreduce 8").at("protocol").string(), "LL");
  EXPECT_EQ(answer("nccl", "dgx-a100 allreduce 8GiB").at("protocol").string(), "Simple");
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-h100 broadcast 1MiB")), "Ring");
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-h100 alltoall 1MiB")), "none");
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-h100 allreduce 1MiB --devices 0")), "none");
  EXPECT_FALSE(offers("dgx-a100 allreduce 8GiB", "\"NVLS"));
  EXPECT_FALSE(offers("dgx-h100 allreduce 8GiB --no-nvls", "\"NVLS"));
  EXPECT_FALSE(offers("dgx-h100 allreduce 8GiB --dtype uint8", "\"NVLS"));
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-a100 allreduce 8GiB --nodes 4")), "Ring");
  EXPECT_EQ(algorithm_in(answer("nccl", "dgx-a100 allreduce 8GiB --nodes 4 --dtype e4m3")), "Tree");
}

TEST(SelectCommand, RefusesBadUsage) {
  const std::string call = "dgx-h100 allreduce 1MiB --runtime ";
  EXPECT_TRUE(refused(run_select("dgx-h100 allreduce 1MiB"), "--runtime"));
  EXPECT_TRUE(refused(run_select(call + "gloo"), "neither mscclpp nor nccl"));
  EXPECT_TRUE(refused(run_select(call + "mscclpp --nvls --no-nvls"), "contradict"));
  EXPECT_TRUE(refused(run_select(call + "mscclpp --dtype fp8"), "float8_e4m3fn"));
  for (const char* capability : {"nine", "9.", "0", "9.10", "90.0", "9.0.1", "99999999999"}) {
    EXPECT_TRUE(refused(run_select(call + "mscclpp --compute-capability " + capability), "such as 9.0")) << capability;
  }
  EXPECT_TRUE(refused(run_select("trn1.32xlarge allreduce 1MiB --runtime mscclpp"), "NVIDIA and AMD"));
}

}  // namespace
}  // namespace topoplan::test
