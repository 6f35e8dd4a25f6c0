#include <gtest/gtest.h>

#include "plan/schedule/random_schedules.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view gather_text = R"({"format": "topoplan-schedule", "version": 1,
 "collective": "allgather", "bytes": 2000,
 "ranks": ["g0", "g1"], "steps": [
  {"op": "copy", "offset": 0, "bytes": 1000, "route": ["g0", "sw", "g1"]},
  {"op":"copy","offset":1000,"bytes":1000,"route":["g1","sw","g0"]}]})";

struct Edit {
  std::string_view from;
  std::string_view to;
  std::string_view message{};
};

class ScheduleFile : public testing::Test {
 protected:
  std::string edited(const Edit& edit, std::string text = std::string(gather_text)) {
    return scratch_.write("schedule", text.replace(text.find(edit.from), edit.from.size(), edit.to));
  }

  std::string error_from_loading(const std::string& file) {
    try {
      load_schedule(topology_, file);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  Scratch scratch_;
  Topology topology_ = star_trial(2, Collective::allgather, 0).topology;
};

TEST_F(ScheduleFile, GivesBackWhatWasSaved) {
  for (int seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto [topology, saved] = random_trial(random, 1 + seed % 5, seed);
    save_schedule(topology, saved, scratch_.path("schedule"));
    const Schedule loaded = load_schedule(topology, scratch_.path("schedule"));
    EXPECT_EQ(std::tie(loaded.collective, loaded.size, loaded.root, loaded.ranks),
              std::tie(saved.collective, saved.size, saved.root, saved.ranks));
    ASSERT_EQ(loaded.steps.size(), saved.steps.size());
    for (std::size_t number = 0; number < saved.steps.size(); ++number) {
      Step step = loaded.steps[number];
      EXPECT_EQ(loaded.routes.at(step.route), saved.routes[saved.steps[number].route]);
      step.route = saved.steps[number].route;
      EXPECT_EQ(step, saved.steps[number]);
    }
  }
}

TEST_F(ScheduleFile, IdsStayText) {
  const Schedule schedule{.ranks = {topology_.add_node({.id = R"(a", "g0\ é)"})}};
  save_schedule(topology_, schedule, scratch_.path("schedule"));
  EXPECT_EQ(load_schedule(topology_, scratch_.path("schedule")).ranks, schedule.ranks);
}

TEST_F(ScheduleFile, OtherSpellingsGiveTheSameVerdict) {
  for (const Edit& edit : std::vector<Edit>{
           {"{", "\xEF\xBB\xBF{"},
           {"\n", "\r\n\r\n\t"},
           {"2000", "2e3"},
           {"2000", R"("2kB")"},
           {R"("offset":1000)", R"("offset":1000.0)"},
           {"allgather", "all_gather_perf"},
           {R"("op":"copy")", R"("note": [1], "with_previous": false, "op":"copy")"},
       }) {
    const Verdict verdict = verify_file(topology_, edited(edit), Duration());
    EXPECT_EQ(verdict.fault, "") << edit.to;
    EXPECT_NEAR(verdict.time.seconds(), 4e-6, 1e-15) << edit.to;
  }
}

TEST_F(ScheduleFile, AMalformedFileIsAnErrorWithItsLine) {
  for (const Edit& edit : std::vector<Edit>{
           {"topoplan-schedule", "topoplan-topology", "line 1: "},
           {R"("version": 1)", R"("version": 3)", "line 1: the file has version 3"},
           {"allgather", "gather", "line 2: unknown collective 'gather'"},
           {"2000", "-1", R"(line 2: "bytes" must be a whole number)"},
           {"2000", "99999999999999999999", R"(line 2: "bytes" must be a whole number)"},
           {"2000", R"("17TiB")", R"(line 2: "bytes" must be at most 16 TiB)"},
           {"2000", R"("much")", "line 2: "},
           {R"("g1"])", R"("g7"])", "line 3: the rank 'g7' is not a node"},
           {R"("steps")", R"("stops")", R"("steps" is missing)"},
           {R"("steps")", R"("steps": 3, "stops")", R"(line 3: "steps" must be an array)"},
           {R"("op":"copy",)", "", R"(line 5: "op" is missing)"},
           {R"("op":"copy")", R"("op":"copy","with_previous":"yes")", "line 5: \"with_previous\" must be true or"},
           {"]}]}", "]}", "line 5: the JSON is cut short"},
       }) {
    EXPECT_TRUE(mentions(error_from_loading(edited(edit)), edit.message));
    EXPECT_THROW(verify_file(topology_, edited(edit)), Error);
  }
}

TEST_F(ScheduleFile, AStepThatNoScheduleCanHoldIsAWrongStep) {
  for (const Edit& edit : std::vector<Edit>{
           {R"("op":"copy")", R"("op":"move")", "neither copy nor reduce"},
           {R"("offset":1000)", R"("offset":-8)", "no range of whole bytes"},
           {R"("bytes":1000)", R"("bytes":0.5)", "no range of whole bytes"},
           {R"("sw","g0")", R"("nvs","g0")", "'nvs', which is not a node"},
       }) {
    Verdict verdict = verify_file(topology_, edited(edit));
    EXPECT_EQ(verdict.step, 1);
    EXPECT_TRUE(mentions(verdict.fault, edit.message));
    EXPECT_TRUE(mentions(error_from_loading(edited(edit)), "line 5: step 1: "));

    verdict = verify_file(topology_, edited({R"("offset": 0)", R"("offset": 1)"}, scratch_.read("schedule")));
    EXPECT_EQ(verdict.step, 0);
    EXPECT_TRUE(mentions(verdict.fault, "does not hold"));
  }
}

TEST_F(ScheduleFile, OneTooLargeToReadBackIsNotWritten) {
  const NodeIndex far = topology_.add_node({.id = std::string(200, 'x')});
  const Schedule schedule{.ranks = {0}, .routes = {std::vector(1000, far)}, .steps = std::vector<Step>(11'000)};
  EXPECT_THROW(save_schedule(topology_, schedule, scratch_.write("schedule", "old")), Error);
  EXPECT_EQ(scratch_.read("schedule"), "old");
}

}  // namespace
}  // namespace topoplan::test
