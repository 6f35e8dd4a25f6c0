#include "topoplan/damage.hpp"

#include <gtest/gtest.h>

#include "model/helpers.hpp"

namespace topoplan {
namespace {

/// In GB/s, over the active links that lead from one node to the other.
double rate(const Topology& topology, NodeIndex from, NodeIndex to) {
  double sum = 0;
  for (const Link& link : topology.links()) {
    const bool leads = (link.from == from && link.to == to) || (!link.directed && link.from == to && link.to == from);
    sum += leads && link.status == LinkStatus::active ? link.bandwidth.value().bytes_per_second() / 1e9 : 0;
  }
  return sum;
}

/// Of each link of a ring of four, in order.
std::vector<double> ring_after(const Damage& damage) {
  const Topology ring = damaged(builtin("ring:4"), damage);
  return {rate(ring, 0, 1), rate(ring, 1, 2), rate(ring, 2, 3), rate(ring, 3, 0)};
}

TEST(Damage, NoneChangesNothing) {
  Topology box = builtin("dgx-h100");
  box.warn("something was assumed");
  EXPECT_EQ(damaged(box, {}), box);
}

TEST(Damage, ALostDeviceKeepsItsPlaceButLosesItsLinksAndItsRank) {
  const Topology ring = builtin("ring:4");
  for (const char* name : {"gpu1", "1", " gpu1 "}) {
    const Damage damage{.without = {name}};
    EXPECT_EQ(ring_after(damage), (std::vector<double>{0, 0, 50, 50}));
    EXPECT_EQ(damaged(ring, damage).nodes(), ring.nodes());
    EXPECT_EQ(surviving(ring, {3, 1, 0}, damage), (std::vector<NodeIndex>{3, 0}));
  }
}

TEST(Damage, ALinkIsNamedByItsEndsInEitherOrder) {
  for (const char* name : {"gpu1:gpu2", "gpu2:gpu1", "1:2", "gpu1 : 2"}) {
    EXPECT_EQ(ring_after({.without = {name}}), (std::vector<double>{50, 0, 50, 50})) << name;
    EXPECT_EQ(surviving(builtin("ring:4"), {1, 2}, {.without = {name}}).size(), 2);
  }
}

TEST(Damage, SlowsALinkToARateOrByAShare) {
  EXPECT_EQ(ring_after({.slowed = {"0:1=1B/s"}}).front(), 1e-9);
  EXPECT_EQ(ring_after({.slowed = {"0:1=50%", "2:1 = 10GB/s", "2:3=100Gb/s"}}),
            (std::vector<double>{25, 10, 12.5, 50}));
  EXPECT_EQ(ring_after({.without = {"gpu0"}, .slowed = {"0:1=50%", "1:2=50 %"}}), (std::vector<double>{0, 25, 50, 0}));
}

TEST(Damage, ParallelLinksAreCutTogetherAndShareANewRate) {
  Topology pair = loose_gpus(2);
  pair.add_link(0, 1, {.bandwidth = 10_GBps});
  pair.add_link(1, 0, {.bandwidth = 30_GBps, .directed = true});
  pair.add_link(0, 1, {.bandwidth = 500_GBps, .status = LinkStatus::inactive});
  const Topology slowed = damaged(pair, {.slowed = {"gpu0:gpu1=20GB/s"}});
  EXPECT_EQ(rate(slowed, 1, 0), 20);
  EXPECT_EQ(rate(slowed, 0, 1), 5);
  EXPECT_EQ(rate(damaged(pair, {.without = {"gpu0:gpu1"}}), 1, 0), 0);
}

TEST(Damage, IdsMayHaveColons) {
  Topology box;
  for (const char* id : {"0000:07:00.0", "0000:0f:00.0", "a", "a:b", "b:c", "c"}) {
    box.add_node({.id = id, .kind = NodeKind::cuda});
  }
  box.add_link(0, 1, {.bandwidth = 10_GBps});
  EXPECT_EQ(rate(damaged(box, {.without = {"0000:07:00.0"}}), 0, 1), 0);
  EXPECT_EQ(rate(damaged(box, {.slowed = {"0000:07:00.0:0000:0f:00.0=50%"}}), 0, 1), 5);
  EXPECT_REFUSED(damaged(box, {.without = {"a:b:c"}}), "more than one pair");
}

TEST(Damage, NamesWhatIsWrong) {
  EXPECT_REFUSED(ring_after({.without = {"gpu9"}}), "'gpu9' names no node");
  EXPECT_REFUSED(ring_after({.without = {"9"}}), "9");
  EXPECT_REFUSED(ring_after({.without = {""}}), "names no node");
  EXPECT_REFUSED(ring_after({.without = {"gpu0:gpu2"}}), "'gpu0' is linked to gpu1, gpu3");
  EXPECT_REFUSED(ring_after({.slowed = {"gpu0=50%"}}), "'gpu0' is one node");
  for (const char* order : {"0:1", "0:1=", "0:1=0.5"}) {
    EXPECT_REFUSED(ring_after({.slowed = {order}}), "must end in a rate or a share");
  }
  for (const char* order : {"0:1=0%", "0:1=-5%", "0:1=nan%", "0:1=half%"}) {
    EXPECT_REFUSED(ring_after({.slowed = {order}}), "not a share above 0%");
  }
  EXPECT_REFUSED(ring_after({.slowed = {"0:1=0GB/s"}}), "must be from 1 B/s");
  Topology unknown = loose_gpus(2);
  unknown.add_link(0, 1, {});
  EXPECT_REFUSED(damaged(unknown, {.slowed = {"0:1=50%"}}), "its bandwidth is unknown");
}

}  // namespace
}  // namespace topoplan
