// What the command cannot reach. The Python files beside this one read the formats with other people's parsers.
#include "topoplan/picture.hpp"

#include <gtest/gtest.h>

#include <future>

#include "base/messages.hpp"
#include "support/run.hpp"
#include "topoplan/io.hpp"
#include "write/picture/markup.hpp"

namespace topoplan::test {

using namespace write::picture;

namespace {

TEST(Markup, SpellsOutWhatIsNotUtf8) {
  EXPECT_EQ(printable("\xc3\xa9 \xf0\x9f\x99\x82"), "\xc3\xa9 \xf0\x9f\x99\x82");
  EXPECT_EQ(printable("\xff cut \xe2\x82"), R"(\xff cut \xe2\x82)");
  EXPECT_EQ(markup_escaped("\xc0\xbc overlong, \xc3<"), R"(\xc0\xbc overlong, \xc3&lt;)");
  EXPECT_EQ(printable("\xed\xa0\x80 \xf4\x90\x80\x80"), R"(\xed\xa0\x80 \xf4\x90\x80\x80)");
}

TEST(Picture, RefusesANodeThatTheTopologyLacks) {
  const Topology ring = load("ring:3");
  EXPECT_THROW(to_svg(ring, {.ranks = {3}}), Error);
  EXPECT_THROW(to_svg(ring, {.damaged = {{99}}}), Error);
  EXPECT_THROW(to_dot(ring, {.bottleneck = {{.from = 0, .to = 3}}}), Error);
}

TEST(Picture, OfNothingSaysSo) { EXPECT_TRUE(mentions(to_svg(Topology()), "The topology is empty.")); }

TEST(Picture, IsTheSameFromEveryThread) {
  const Topology box = load("dgx1-v100");
  const std::string alone = to_svg(box);
  std::vector<std::future<std::string>> pictures(8);
  for (auto& picture : pictures) {
    picture = std::async(std::launch::async, [&] { return to_svg(box); });
  }
  for (auto& picture : pictures) {
    EXPECT_EQ(picture.get(), alone);
  }
}

TEST(Trace, RefusesAWrongScheduleAndOneOfTooManyHops) {
  const Topology pair = load("line:2");
  Schedule schedule{.collective = Collective::broadcast, .size = 8_B, .ranks = {0, 1}, .routes = {{0, 1}}};
  const auto objection = [&]() -> std::string {
    try {
      return to_trace(pair, schedule);
    } catch (const Error& error) {
      return error.what();
    }
  };
  schedule.steps = {{.bytes = 8, .route = 1}};
  EXPECT_TRUE(mentions(objection(), "not valid"));
  schedule.steps.assign(2'000'001, {.bytes = 8});
  EXPECT_TRUE(mentions(objection(), "at most 2000000 hops"));
}

}  // namespace
}  // namespace topoplan::test
