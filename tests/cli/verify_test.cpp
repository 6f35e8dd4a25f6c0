#include <fmt/format.h>
#include <gtest/gtest.h>

#include "support/run.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view slow_pair = R"({"format": "topoplan-topology", "version": 1,
 "nodes": [{"id": "a", "kind": "cuda"}, {"id": "b", "kind": "cuda"}],
 "links": [{"from": "a", "to": "b", "kind": "nvlink", "bandwidth": 1000, "latency": 0.5}]})";

/// A broadcast of 2000 bytes, in one step.
std::string broadcast_of(int bytes_sent) {
  return fmt::format(R"({{"format": "topoplan-schedule", "version": 1, "collective": "broadcast", "bytes": 2000,
 "ranks": ["a", "b"], "steps": [{{"op": "copy", "offset": 0, "bytes": {}, "route": ["a", "b"]}}]}})",
                     bytes_sent);
}

class VerifyCommand : public testing::Test {
 protected:
  Outcome verify_text(std::string_view schedule, std::vector<std::string> options = {}) {
    options.insert(options.begin(), {"verify", scratch_.write("pair.json", slow_pair), "-"});
    return run_topoplan(options, schedule);
  }

  Scratch scratch_;
};

TEST_F(VerifyCommand, TimesARightSchedule) {
  const Outcome outcome = verify_text(broadcast_of(2000));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out, "valid: the schedule computes its collective in 2.5 s\n");
  EXPECT_EQ(outcome.err, "");
  EXPECT_EQ(verify_text(broadcast_of(2000), {"--json", "--message-cost", "250ms"}).out,
            "{\"valid\": true, \"seconds\": 2.75, \"fault\": null, \"step\": null}\n");
}

TEST_F(VerifyCommand, NamesAWrongStepAndExitsWithOne) {
  const Outcome text = verify_text(broadcast_of(0));
  EXPECT_EQ(text.status, 1);
  EXPECT_EQ(text.out, "not valid: step 0 (counting from 0): it moves no bytes\n");
  const Outcome json = verify_text(broadcast_of(0), {"--json"});
  EXPECT_EQ(json.status, 1);
  EXPECT_EQ(json.out, "{\"valid\": false, \"seconds\": null, \"fault\": \"it moves no bytes\", \"step\": 0}\n");
}

TEST_F(VerifyCommand, NamesAWrongResultAndExitsWithOne) {
  const Outcome outcome = verify_text(broadcast_of(1999));
  EXPECT_EQ(outcome.status, 1);
  EXPECT_EQ(outcome.out, "not valid: 'b' never receives byte 1999\n");
}

TEST_F(VerifyCommand, TakesOneOfItsFilesFromStandardInput) {
  EXPECT_EQ(run_topoplan({"verify", "-", scratch_.write("steps.json", broadcast_of(2000))}, slow_pair).status, 0);
  EXPECT_TRUE(refused(run_topoplan({"verify", "-", "-"}, slow_pair), "cannot both be standard input"));
}

TEST_F(VerifyCommand, RefusesWhatIsNoSchedule) {
  EXPECT_TRUE(refused(verify_text("", {"--json"}), "standard input: the input is empty"));
  EXPECT_TRUE(refused(verify_text(broadcast_of(2000).substr(0, 130)), "line 2: the JSON is cut short"));
  EXPECT_TRUE(refused(verify_text(std::string(100'000, '[')), "line 1: the JSON is nested more than"));
  EXPECT_TRUE(refused(verify_text(slow_pair), "topoplan-schedule"));
  EXPECT_TRUE(refused(run_topoplan({"verify", "ring:4", scratch_.path("absent")}), "No such file"));
  EXPECT_TRUE(
      refused(run_topoplan({"verify", "ring:4", "-"}, broadcast_of(2000)), "line 2: the rank 'a' is not a node"));
}

TEST_F(VerifyCommand, NamesTheLinkWhoseBandwidthIsUnknown) {
  std::string topology(slow_pair);
  topology.replace(topology.find("1000"), 4, "null");
  EXPECT_TRUE(refused(run_topoplan({"verify", scratch_.write("unknown.json", topology), "-"}, broadcast_of(2000)),
                      "line 3: the link from 'a' to 'b'"));
}

}  // namespace
}  // namespace topoplan::test
