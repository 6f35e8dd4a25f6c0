#include <gtest/gtest.h>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

TEST(ExportCommand, WritesWhatTheLibraryLoadsAndReadsItBack) {
  const Outcome exported = run_topoplan({"export", "dgx-h100", "--nodes", "2", "--format", "json"});
  EXPECT_EQ(exported.status, 0);
  EXPECT_TRUE(parse_topology(exported.out) == replicate(load("dgx-h100"), 2));

  Scratch scratch;
  const Outcome again = run_topoplan({"export", "-", "-o", scratch.write("cluster.json", "old")}, exported.out);
  EXPECT_EQ(again.status, 0);
  EXPECT_EQ(again.out, "");
  EXPECT_EQ(scratch.read("cluster.json"), exported.out);
}

TEST(ExportCommand, WarnsOfOptionsWithNoEffect) {
  const Outcome outcome = run_topoplan({"export", "ring:4", "--devices", "0,1", "--network-bandwidth", "400Gb/s"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(mentions(outcome.err, "warning: --devices and --devices-per-node have no effect"));
  EXPECT_TRUE(mentions(outcome.err, "note: --network-bandwidth has no effect"));
  EXPECT_EQ(parse_topology(outcome.out).nodes(), load("ring:4").nodes());
  EXPECT_EQ(parse_topology(outcome.out).links(), load("ring:4").links());
}

TEST(ExportCommand, CombinesAFabricABoxAndTheJobsHosts) {
  const std::string tree = TOPOPLAN_TESTS_DIR "/read/formats/fabrics/tree.conf";
  std::vector<std::string> words = {
      "env", "SLURM_JOB_NODELIST=gpu[03-04]", TOPOPLAN_COMMAND, "export", "--with", "dgx2", tree};
  EXPECT_EQ(parse_topology(run_program(words).out).default_ranks().size(), 2U * 16);
  words.insert(words.end(), {"--hosts", "all"});
  EXPECT_EQ(parse_topology(run_program(words).out).default_ranks().size(), 6U * 16);
  EXPECT_TRUE(refused(run_topoplan({"export", tree, "--hosts", "gpu07"}), "no host 'gpu07'"));
}

TEST(ExportCommand, BadInputLeavesTheFileWhole) {
  Scratch scratch;
  const std::string file = scratch.write("kept.json", "old");
  EXPECT_TRUE(refused(run_topoplan({"export", "-", "-o", file}), "standard input: the input is empty"));
  EXPECT_TRUE(refused(run_topoplan({"export", scratch.path("absent"), "-o", file}), "no such file"));
  EXPECT_EQ(scratch.read("kept.json"), "old");
}

TEST(ExportCommand, AWriteThatFailsHalfwayLeavesTheFileWholeAndNoDraft) {
  Scratch scratch;
  const std::string file = scratch.write("kept.json", "old");
  const Outcome outcome =
      run_program({"sh", "-c", R"(ulimit -f 4 && exec "$0" export torus:16x16 -o "$1")", TOPOPLAN_COMMAND, file});
  EXPECT_TRUE(refused(outcome, "File too large"));
  EXPECT_EQ(scratch.read("kept.json"), "old");
  EXPECT_EQ(scratch.names(), std::vector<std::string>{"kept.json"});
}

TEST(ExportCommand, AFullStandardOutputIsAnError) {
  for (const char* script : {R"(exec "$0" export ring:4 >/dev/full)", R"(exec "$0" --help >/dev/full)"}) {
    EXPECT_TRUE(refused(run_program({"sh", "-c", script, TOPOPLAN_COMMAND}), "standard output")) << script;
  }
}

}  // namespace
}  // namespace topoplan::test
