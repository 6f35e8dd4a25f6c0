// What a command's output files must never do.
#include <gtest/gtest.h>

#include <csignal>
#include <filesystem>

#include "base/files.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

TEST(OutputFiles, NeverReplaceAnInputUnderAnyName) {
  Scratch scratch;
  const std::string text = run_topoplan({"export", "ring:4"}).out;
  const std::string topology = scratch.write("topology.json", text);
  const std::string steps = run_topoplan({"plan", topology, "allgather", "4KiB", "--schedule", "-"}).out;
  const std::string schedule = scratch.write("steps.json", steps);
  std::filesystem::create_symlink(topology, scratch.path("alias"));
  for (const std::vector<std::string>& words :
       std::vector<std::vector<std::string>>{{"export", topology, "-o", topology},
                                             {"export", topology, "--format", "dot", "-o", scratch.path("alias")},
                                             {"report", scratch.path("alias"), "-o", scratch.path("./topology.json")},
                                             {"plan", topology, "allreduce", "1MiB", "--schedule", topology},
                                             {"plan", topology, "allreduce", "1MiB", "--loads", topology},
                                             {"verify", topology, schedule, "--trace", schedule}}) {
    EXPECT_TRUE(refused(run_topoplan(words), "is an input of this command")) << words.front();
  }
  const std::string from_standard_input = R"(exec "$0" export - -o "$1" <"$1")";
  EXPECT_TRUE(refused(run_program({"sh", "-c", from_standard_input, TOPOPLAN_COMMAND, topology}), "is an input"));
  EXPECT_EQ(scratch.read("topology.json"), text);
  EXPECT_EQ(scratch.read("steps.json"), steps);
}

TEST(OutputFiles, MayReplaceWhatAProgramHasLoaded) {
  Scratch scratch;
  const std::string file = scratch.write("topology.json", to_json(load("ring:3")));
  Topology changed = load(file);
  changed.add_node({.id = "extra"});
  save(changed, file);
  EXPECT_TRUE(load(file).find("extra"));
}

void die_while_writing(const std::string& file, int signal) {
  write_file(file, [&](std::ostream& out) {
    out << "half of it" << std::flush;
    std::raise(signal);
  });
}

TEST(OutputFiles, LeaveNothingBehindWhenTheProcessIsKilled) {
  Scratch scratch;
  const std::string file = scratch.write("steps.json", "before");
  EXPECT_EXIT(die_while_writing(file, SIGTERM), testing::KilledBySignal(SIGTERM), "");
  EXPECT_EXIT(die_while_writing(scratch.path("new.json"), SIGKILL), testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(scratch.names(), std::vector<std::string>{"steps.json"});
  EXPECT_EQ(scratch.read("steps.json"), "before");
}

}  // namespace
}  // namespace topoplan::test
