#include "advise/predict/summary.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>

#include "model/edited.hpp"
#include "model/rank_groups.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/groups.hpp"
#include "topoplan/io.hpp"

namespace topoplan::advise::prediction {
namespace {

Summary summary_of(const Topology& topology, const RankSelection& selection = {}) {
  return summarize(topology, {select_ranks(topology, selection)});
}

/// From the seconds of a byte to whole bytes a second.
double rate(double seconds) { return std::round(1 / seconds); }

/// As a hand-written file has it: no names, lane counts or generations.
Topology bare(const Topology& topology) {
  Topology result;
  for (const Node& node : topology.nodes()) {
    result.add_node({.id = node.id, .kind = node.kind, .host = node.host, .aggregates = node.aggregates});
  }
  for (const Link& link : topology.links()) {
    result.add_link(link.from, link.to, {.kind = link.kind, .bandwidth = link.bandwidth});
  }
  return result;
}

/// Hosts of one GPU with 50 GB/s each, four to a leaf.
Topology leaves_and_spine(int leaves, Bandwidth uplink, int spines = 1) {
  Topology topology;
  for (int spine = 0; spine < spines; ++spine) {
    topology.add_node({.id = "spine" + std::to_string(spine), .kind = NodeKind::switch_});
  }
  for (int leaf = 0; leaf < leaves; ++leaf) {
    const NodeIndex above = topology.add_node({.id = "leaf" + std::to_string(leaf), .kind = NodeKind::switch_});
    for (int spine = 0; spine < spines; ++spine) {
      topology.add_link(above, spine, {.kind = LinkKind::network, .bandwidth = uplink});
    }
    for (int host = 4 * leaf; host < 4 * leaf + 4; ++host) {
      const std::string id = std::to_string(host);
      const NodeIndex gpu = topology.add_node({.id = "gpu" + id, .kind = NodeKind::cuda, .host = "host" + id});
      topology.add_link(gpu, above, {.kind = LinkKind::network, .bandwidth = 50_GBps});
    }
  }
  return topology;
}

TEST(PredictionSummary, ScaleUpRateIsThatAmongTheRanks) {
  EXPECT_EQ(rate(summary_of(load("dgx-h100"), {.devices = "0,5"}).ring.scale_up), 450e9);
  EXPECT_EQ(rate(summary_of(load("dgx1-v100")).ring.scale_up), 150e9);
  EXPECT_EQ(rate(summary_of(load("dgx1-v100"), {.devices = "0,1"}).ring.scale_up), 25e9);
  EXPECT_EQ(rate(summary_of(load("dgx1-v100"), {.devices = "0,3"}).ring.scale_up), 50e9);
  EXPECT_EQ(rate(summary_of(load("mi300x")).ring.scale_up), 7 * 64e9);
  EXPECT_EQ(rate(summary_of(load("mi300x"), {.devices = "0-3"}).ring.scale_up), 3 * 64e9);
}

TEST(PredictionSummary, DevicesWithoutALinkUsePcie) {
  const Summary apart = summary_of(load("dgx1-v100"), {.devices = "0,5"});
  EXPECT_EQ(apart.wiring, Wiring::pcie);
  EXPECT_EQ(rate(apart.ring.pcie), 15.75e9);
  EXPECT_TRUE(apart.hardware.pcie_through_cpu);
}

TEST(PredictionSummary, TheWorstLinkOfAnyNodeCounts) {
  const Topology cluster = replicate(load("dgx-h100"), 3);
  EXPECT_EQ(rate(summary_of(damaged(cluster, {.slowed = {"node2/gpu3:node2/nvs0=50%"}})).ring.scale_up), 225e9);
  EXPECT_EQ(rate(summary_of(damaged(cluster, {.without = {"node1/nic4:rail4"}})).ring.network), 350e9);
  const Summary cut_off = summary_of(damaged(load("dgx-h100"), {.without = {"gpu3:nvs0"}}));
  EXPECT_EQ(rate(cut_off.ring.pcie), 63e9);
  EXPECT_EQ(cut_off.heads.count, 0);
}

TEST(PredictionSummary, RanksUseOnlyTheirNearNics) {
  const Topology cluster = replicate(load("dgx-h100"), 2);
  for (const int used : {1, 3, 8}) {
    EXPECT_EQ(rate(summary_of(cluster, {.devices_per_node = used}).ring.network), used * 50e9);
  }
  const Summary grace = summary_of(replicate(load("gh200-quad"), 2), {.devices_per_node = 1});
  EXPECT_EQ(rate(grace.ring.network), 25e9);
  EXPECT_TRUE(grace.hardware.gpu_direct);
  EXPECT_EQ(grace.hardware.transport, runtime::Transport::slingshot);
}

TEST(PredictionSummary, PlansAndPredictionsAgreeOnGpuDirect) {
  for (const std::string way : {"PIX", "PHB"}) {
    const Topology pair =
        replicate(parse_topology(fmt::format("GPU0 NIC0\nGPU0 X {0}\nNIC0 {0} X\n", way), {.gpu = "A100"}), 2);
    EXPECT_EQ(summary_of(pair).hardware.gpu_direct, way == "PIX");
    EXPECT_EQ(runtime::GpuRuntime(pair, pair.default_ranks()).hardware().gpu_direct, way == "PIX");
  }
}

TEST(PredictionSummary, AnNvlinkDomainIsOneNode) {
  const Topology tray = load("gb200-nvl72");
  const Summary rack = summary_of(replicate(tray, 18));
  EXPECT_EQ(rack.nodes, 1U);
  EXPECT_EQ(rack.most_in_node, 72U);
  EXPECT_EQ(rack.most_in_host, 4U);
  EXPECT_EQ(summary_of(replicate(tray, 19)).nodes, 2U);
}

TEST(PredictionSummary, ThinUplinksHurtAnExchangeBeforeARing) {
  EXPECT_DOUBLE_EQ(summary_of(leaves_and_spine(4, 200_GBps)).exchange.network, 15 / 16.0 / 50e9);
  const Summary thin = summary_of(leaves_and_spine(4, 50_GBps));
  EXPECT_EQ(rate(thin.ring.network), 50e9);
  // Four hosts share the uplink, for 12 of their 16 blocks.
  EXPECT_DOUBLE_EQ(thin.exchange.network, 4 * 12 / 16.0 / 50e9);
  EXPECT_EQ(rate(summary_of(leaves_and_spine(4, 10_GBps)).ring.network), 10e9);
}

TEST(PredictionSummary, ASilentlySlowRailPacesAllChannelsButAKnownOneIsLeftOut) {
  const Topology cluster = replicate(load("dgx-h100"), 4);
  const Topology slowed = damaged(cluster, {.slowed = {"node3/nic2:rail2=10%"}});
  EXPECT_EQ(rate(summary_of(slowed).ring.network), 8 * 5e9);
  EXPECT_EQ(rate(summary_of(parse_topology(to_json(slowed))).ring.network), 8 * 5e9);
  const auto with_port = [&](Origin origin) {
    return summary_of(with_links(slowed, [&](Link& link) {
      link.rated_bandwidth.reset();
      link.bandwidth_origin = origin;
    }));
  };
  EXPECT_EQ(rate(with_port(Origin::measured).ring.network), 8 * 5e9);
  EXPECT_EQ(rate(with_port(Origin::reported).ring.network), 7 * 50e9);
}

TEST(PredictionSummary, RingsFollowTheOrderOfTheHosts) {
  const Topology tree = leaves_and_spine(2, 100_GBps);
  EXPECT_EQ(rate(summary_of(tree).ring.network), 50e9);
  EXPECT_EQ(rate(summary_of(tree, {.devices = "0,4,1,5,2,6,3,7"}).ring.network), 100e9 / 4);
}

TEST(PredictionSummary, HashingLoadsSomeSpinesMoreThanOthers) {
  // Eight connections of half a ring each way over four spines. Counting all 4^8 hashes gives the mean of the fullest.
  std::array<double, 9> at_most{};
  for (unsigned hashes = 0; hashes < 1U << 16U; ++hashes) {
    std::array<int, 4> on{};
    for (unsigned connection = 0; connection < 8; ++connection) {
      ++on.at(hashes >> 2 * connection & 3U);
    }
    std::for_each(at_most.begin() + *std::ranges::max_element(on), at_most.end(), [](double& p) { p += 0x1p-16; });
  }
  double fullest_of_both_ways = 0;
  for (const double p : at_most) {
    fullest_of_both_ways += 1 - p * p;
  }
  const Summary crossing = summary_of(leaves_and_spine(2, 50_GBps, 4), {.devices = "0,4,1,5,2,6,3,7"});
  EXPECT_NEAR(crossing.ring.network * 50e9 / (fullest_of_both_ways / 2), 1, 0.15);
}

TEST(PredictionSummary, GroupsAddUpWhereTheyShareALink) {
  const auto of_groups = [](const Topology& topology, std::string_view text) {
    const Nodes ranks = topology.default_ranks();
    return summarize(topology, devices_of_groups(parse_groups(text, ranks.size()), ranks));
  };
  EXPECT_EQ(rate(of_groups(leaves_and_spine(2, 50_GBps), "mod:4").ring.network), 50e9 / 4);
  EXPECT_EQ(rate(of_groups(leaves_and_spine(2, 50_GBps), "div:4").ring.network), 50e9);
  // Each group has a NIC of its own, even where two GPUs and two NICs are under one PCIe switch.
  EXPECT_EQ(rate(of_groups(replicate(load("dgx-a100"), 4), "mod:8").ring.network), 25e9);
  EXPECT_THROW(of_groups(load("dgx-h100"), "0,1;1,2"), Error);
}

TEST(PredictionSummary, SendsTakeTheRanksOwnPorts) {
  const Summary pair = summary_of(replicate(load("dgx-h100"), 2));
  EXPECT_EQ(rate(pair.shift.network), 50e9);
  EXPECT_EQ(rate(pair.shift.scale_up), 450e9);
  EXPECT_EQ(rate(pair.fan.network), 50e9 * 16 / 8);
  EXPECT_EQ(rate(pair.exchange.network), 50e9 * 16 / 8);
}

TEST(PredictionSummary, LinksTellTheGenerationWithoutAName) {
  for (const char* preset :
       {"dgx1-v100", "dgx2", "dgx-a100", "dgx-h100", "dgx-b200", "gh200-quad", "mi250", "mi300x"}) {
    const runtime::Devices named = summary_of(load(preset)).hardware.devices;
    const runtime::Devices unnamed = summary_of(bare(load(preset)), {.devices_per_node = 2}).hardware.devices;
    EXPECT_EQ(unnamed.generation, named.generation) << preset;
    EXPECT_EQ(unnamed.fitted, named.fitted) << preset;
  }
}

}  // namespace
}  // namespace topoplan::advise::prediction
