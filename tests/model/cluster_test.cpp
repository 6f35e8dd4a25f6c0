#include "topoplan/cluster.hpp"

#include "model/helpers.hpp"
#include "topoplan/query.hpp"

namespace topoplan {
namespace {

std::string ids(const Topology& topology, const std::vector<NodeIndex>& nodes) {
  std::string text;
  for (const NodeIndex node : nodes) {
    text += (text.empty() ? "" : " ") + topology.nodes()[node].id;
  }
  return text;
}

TEST(Replicate, AlignsRailsAndJoinsThemByASpineThatBlocksNothing) {
  const Topology cluster = replicate(builtin("dgx-h100"), 3);
  EXPECT_EQ(ids(cluster, connection(cluster, "node0/gpu2", "node2/gpu2").value().route),
            "node0/gpu2 node0/pcie2 node0/nic2 rail2 node2/nic2 node2/pcie2 node2/gpu2");
  EXPECT_EQ(connection(cluster, "node0/gpu2", "node2/gpu7").value().bandwidth, 400_Gbps);
  EXPECT_EQ(link_between(cluster, "rail7", "spine").value().bandwidth, 1200_Gbps);
  EXPECT_TRUE(cluster.warnings().empty());
  EXPECT_TRUE(replicate(builtin("dgx-h100"), 1) == builtin("dgx-h100"));
}

TEST(Replicate, TakesTheNetworkRateThatIsGiven) {
  const Topology cluster = replicate(builtin("dgx-h100"), 2, {.network_bandwidth = 100_Gbps});
  EXPECT_EQ(connection(cluster, "node0/gpu0", "node1/gpu0").value().bandwidth, 100_Gbps);
}

TEST(Replicate, EighteenTraysShareAnNvlinkDomain) {
  const Topology cluster = replicate(builtin("gb200-nvl72"), 20);
  EXPECT_EQ(connection(cluster, "node0/gpu0", "node17/gpu3").value().bandwidth, 900_GBps);
  EXPECT_EQ(connection(cluster, "node17/gpu0", "node18/gpu0").value().bandwidth, 400_Gbps);
  EXPECT_EQ(connection(cluster, "node18/gpu0", "node19/gpu3").value().bandwidth, 900_GBps);
}

TEST(Replicate, ALinkBetweenSharedSwitchesIsNotCopiedForEachTray) {
  Topology tray = builtin("gb200-nvl72");
  tray.add_node({.id = "nvs1", .kind = NodeKind::switch_, .name = "NVL72"});
  tray.add_link("nvs0", "nvs1", {.kind = LinkKind::nvlink, .bandwidth = 100_GBps});
  EXPECT_EQ(link_between(replicate(tray, 18), "rack0/nvs0", "rack0/nvs1").value().bandwidth, 100_GBps);
}

TEST(Replicate, AssumesMissingNicsOpenly) {
  const Topology cluster = replicate(builtin("ring:4"), 2);
  EXPECT_EQ(devices_of(cluster, NodeKind::nic).size(), 8U);
  EXPECT_TRUE(connection(cluster, "node0/gpu0", "node1/gpu3").value().bandwidth);
  EXPECT_NE(cluster.warnings().at(0).find("--network-bandwidth"), std::string::npos);
}

TEST(Replicate, RefusesWhatIsNoBoxOrTooLarge) {
  const Topology box = builtin("dgx-h100");
  EXPECT_REFUSED(replicate(box, 0), "--nodes must be from 1");
  EXPECT_REFUSED(replicate(box, 1'000'000), "at most");
  EXPECT_REFUSED(replicate(box, 2, {.network_bandwidth = Bandwidth()}), "positive");
  EXPECT_REFUSED(replicate(replicate(box, 2), 2), "several hosts");
  EXPECT_REFUSED(replicate(Topology(), 2), "an accelerator or a CPU");
}

TEST(Ranks, FollowTheListsOrder) {
  const Topology box = builtin("dgx-h100");
  EXPECT_EQ(ids(box, select_ranks(box, {.devices = "6, gpu4,0-2"})), "gpu6 gpu4 gpu0 gpu1 gpu2");
  const Topology cluster = replicate(box, 2);
  EXPECT_EQ(ids(cluster, select_ranks(cluster, {.devices = "9,node0/gpu1"})), "node1/gpu1 node0/gpu1");
  EXPECT_EQ(ids(cluster, select_ranks(cluster, {.devices_per_node = 2})),
            "node0/gpu0 node0/gpu1 node1/gpu0 node1/gpu1");
}

TEST(Ranks, NumbersAreTheDriversOrdinals) {
  Topology box;
  box.add_node({.id = "a", .ordinal = 4});
  box.add_node({.id = "b", .ordinal = 0});
  EXPECT_EQ(find_device(box, "0"), 1U);
  EXPECT_REFUSED(find_device(box, "1"), "no device 1");
}

TEST(Ranks, BadSelectionsNameTheirCause) {
  const Topology box = builtin("dgx-h100");
  EXPECT_REFUSED(select_ranks(box, {.devices = "0,gpu0"}), "'gpu0' twice");
  EXPECT_REFUSED(select_ranks(box, {.devices = "0-18446744073709551615"}), "no device 8");
  EXPECT_REFUSED(select_ranks(box, {.devices = "3-1"}), "backwards");
  EXPECT_REFUSED(select_ranks(box, {.devices = "nic0"}), "is a nic");
  EXPECT_REFUSED(select_ranks(box, {.devices = ","}), "no device");
  EXPECT_REFUSED(select_ranks(box, {.devices_per_node = 9}), "has only 8");
  EXPECT_REFUSED(select_ranks(box, {.devices = "0", .devices_per_node = 1}), "not both");
}

}  // namespace
}  // namespace topoplan
