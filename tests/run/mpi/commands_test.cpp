#include <nlohmann/json.hpp>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

using Words = std::vector<std::string>;
using nlohmann::json;

Outcome on_three_ranks(const Words& arguments, std::string_view input = {}, const Words& environment = {}) {
  Words words{TOPOPLAN_MPIEXEC, "-n", "3", "env"};
  words.insert(words.end(), environment.begin(), environment.end());
  words.emplace_back(TOPOPLAN_COMMAND);
  words.insert(words.end(), arguments.begin(), arguments.end());
  return run_program(words, input);
}

void expect_refused_once(const Outcome& outcome, std::string_view cause) {
  EXPECT_TRUE(refused(outcome, cause));
  EXPECT_EQ(outcome.err.find(cause), outcome.err.rfind(cause)) << outcome.err;
}

TEST(ClusterCommand, PrintsOneReportAndExports) {
  const Scratch scratch;
  const Outcome outcome = on_three_ranks({"cluster", "--json", "--export", scratch.path("all.json")}, {},
                                         {"SLURM_JOB_ID=42", "SLURM_JOB_NODELIST=n[1-2]", "SLURM_CPUS_PER_TASK=4"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const json report = json::parse(outcome.out);
  EXPECT_EQ(report["size"], 3);
  EXPECT_EQ(report["hosts"][0]["ranks"], json::parse("[0, 1, 2]"));
  EXPECT_EQ(report["slurm"], json::parse(R"({"job_id": "42", "node_list": "n[1-2]", "cpus_per_task": 4})"));
  EXPECT_TRUE(load(scratch.path("all.json")).find(report["hosts"][0]["hostname"].get<std::string>() + "/cpu0"));
}

TEST(ClusterCommand, NeedsNoLauncher) { EXPECT_TRUE(mentions(run_topoplan({"cluster"}).out, "1 process on 1 host\n")); }

TEST(RunCommand, RunsAnUnevenAlltoall) {
  // On a line, the ends need the middle rank to relay.
  const Words words{"run", "line:3", "alltoall", "--traffic", "-", "--iterations", "1", "--json"};
  const Outcome outcome = on_three_ranks(words, "[[7, 0, 1000003], [1, 0, 0], [65537, 13, 0]]");
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const json result = json::parse(outcome.out)["results"][0];
  EXPECT_EQ(result["wrong"], 0);
  EXPECT_EQ(result["bytes"], 1000010);
  EXPECT_EQ(result["algorithm"], "relayed");
  expect_refused_once(on_three_ranks(words, "from,to,bytes\n0,3,1\n"), "there is no rank 3");
}

TEST(RunCommand, ChecksEveryCollective) {
  for (const char* collective : {"allreduce", "allgather", "reducescatter", "broadcast", "reduce", "alltoall"}) {
    const Outcome outcome =
        on_three_ranks({"run", "ring:3", collective, "0B,13B,1000003B", "--root", "2", "--iterations", "1", "--json"});
    ASSERT_EQ(outcome.status, 0) << collective << outcome.out << outcome.err;
    const json report = json::parse(outcome.out);
    EXPECT_TRUE(mentions(report["mapping"].get<std::string>(), "in order"));
    EXPECT_EQ(report["results"].size(), 3);
    EXPECT_EQ(report["results"][2]["wrong"], 0);
    EXPECT_GT(report["results"][2]["predicted_seconds"], 0);
  }
}

TEST(RunCommand, RunsEachGroupByItself) {
  for (const auto& [collective, groups] :
       {std::pair("allgather", "2,0;1"), {"broadcast", "2,1"}, {"alltoall", "mod:2"}, {"allreduce", "div:2"}}) {
    const Outcome outcome =
        on_three_ranks({"run", "ring:3", collective, "100003B", "--groups", groups, "--iterations", "1", "--json"});
    ASSERT_EQ(outcome.status, 0) << collective << outcome.out << outcome.err;
    const json row = json::parse(outcome.out)["results"][0];
    EXPECT_EQ(row["wrong"], 0);
    EXPECT_EQ(row["bytes"], 100000);
    EXPECT_GT(row["limit_seconds"], 0);
  }
  expect_refused_once(on_three_ranks({"run", "ring:3", "allreduce", "1MiB", "--groups", "0,1;1,2"}), "in two groups");
}

TEST(RunCommand, TakesWhatMeasureWroteOnStandardInput) {
  const Outcome outcome = on_three_ranks({"run", "-", "allreduce", "64KiB"}, on_three_ranks({"measure"}).out);
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_TRUE(mentions(outcome.out, "by host name"));
}

TEST(MpiCommands, RefuseBadInputOnce) {
  expect_refused_once(on_three_ranks({"run", "ring:3"}), "COLLECTIVE is required");
  expect_refused_once(on_three_ranks({"run", "missing.json", "allreduce", "1MiB"}), "no such file");
  expect_refused_once(on_three_ranks({"run", "ring:3", "allreduce", "1TiB"}), "too large");
  expect_refused_once(on_three_ranks({"measure", "--window", "0s"}), "window must be");
  expect_refused_once(on_three_ranks({"measure", "-o", "missing/network.json"}), "No such file or directory");
  expect_refused_once(run_program({TOPOPLAN_MPIEXEC, "-n", "1", TOPOPLAN_COMMAND, "cluster", ":", "-n", "1",
                                   TOPOPLAN_COMMAND, "measure"}),
                      "rank 1: its command line differs");
}

}  // namespace
}  // namespace topoplan::test
