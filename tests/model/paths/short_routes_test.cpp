#include "model/paths/short_routes.hpp"

#include <gtest/gtest.h>

#include "support/random_fabric.hpp"

namespace topoplan::test {
namespace {

TEST(ShortRoutes, HaveAsFewHopsAsASearchFromOneEndFinds) {
  std::mt19937 random(1);
  for (int round = 0; round < 100; ++round) {
    const Setting setting = random_fabric(random, {.ranks = 9, .one_way = round % 2 == 1});
    const Network network(setting.topology, setting.ranks);
    const auto from = std::span(setting.ranks).first(1);
    ShortRoutes routes(network, true);
    for (const NodeIndex to : std::span(setting.ranks).subspan(1)) {
      Path path;
      EXPECT_FALSE(routes.find(
          from.front(), to, [](ArcIndex /*arc*/) { return false; }, path));
      ASSERT_TRUE(routes.find(
          from.front(), to, [](ArcIndex /*arc*/) { return true; }, path));
      EXPECT_EQ(path.size(), network.hops_from(from)[to]) << round;
      EXPECT_EQ(network.arc(path.back()).to, to) << round;
    }
  }
}

}  // namespace
}  // namespace topoplan::test
