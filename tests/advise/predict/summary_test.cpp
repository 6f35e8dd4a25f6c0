#include "advise/predict/summary.hpp"

#include <gtest/gtest.h>

#include <random>

#include "advise/predict/max_flow.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"

namespace topoplan::advise::prediction {
namespace {

Summary summary_of(const Topology& topology, const RankSelection& selection = {}) {
  return summarize(topology, select_ranks(topology, selection));
}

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
Topology leaves_and_spine(int leaves, Bandwidth uplink) {
  Topology topology;
  const NodeIndex spine = topology.add_node({.id = "spine", .kind = NodeKind::switch_});
  for (int leaf = 0; leaf < leaves; ++leaf) {
    const NodeIndex above = topology.add_node({.id = "leaf" + std::to_string(leaf), .kind = NodeKind::switch_});
    topology.add_link(above, spine, {.kind = LinkKind::network, .bandwidth = uplink});
    for (int host = 4 * leaf; host < 4 * leaf + 4; ++host) {
      const std::string id = std::to_string(host);
      const NodeIndex gpu = topology.add_node({.id = "gpu" + id, .kind = NodeKind::cuda, .host = "host" + id});
      topology.add_link(gpu, above, {.kind = LinkKind::network, .bandwidth = 50_GBps});
    }
  }
  return topology;
}

TEST(PredictionFlow, EqualsTheSmallestCut) {
  constexpr NodeIndex count = 7;
  const auto end_of = [](NodeIndex node) { return node < 2 ? MaxFlow::source - node : node; };
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    std::vector<Arc> arcs(20);
    MaxFlow flow;
    for (Arc& arc : arcs) {
      arc = {static_cast<NodeIndex>(random() % count), static_cast<NodeIndex>(random() % count),
             static_cast<double>(random() % 9)};
      flow.add(end_of(arc.from), end_of(arc.to), arc.capacity);
    }
    double smallest = infinity;
    for (unsigned inside = 1; inside < 1U << count; inside += 4) {
      double cut = 0;
      for (const Arc& arc : arcs) {
        cut += (inside >> arc.from & 1U) > (inside >> arc.to & 1U) ? arc.capacity : 0;
      }
      smallest = std::min(smallest, cut);
    }
    ASSERT_EQ(flow.solve(), smallest);
  }
}

TEST(PredictionSummary, ScaleUpRateIsThatAmongTheRanks) {
  EXPECT_EQ(summary_of(load("dgx-h100"), {.devices = "0,5"}).ring_rate, 450e9);
  EXPECT_EQ(summary_of(load("dgx1-v100")).ring_rate, 150e9);
  EXPECT_EQ(summary_of(load("dgx1-v100"), {.devices = "0,1"}).ring_rate, 25e9);
  EXPECT_EQ(summary_of(load("dgx1-v100"), {.devices = "0,3"}).ring_rate, 50e9);
  EXPECT_EQ(summary_of(load("mi300x")).ring_rate, 7 * 64e9);
  EXPECT_EQ(summary_of(load("mi300x"), {.devices = "0-3"}).ring_rate, 3 * 64e9);
}

TEST(PredictionSummary, DevicesWithoutALinkUsePcie) {
  const Summary apart = summary_of(load("dgx1-v100"), {.devices = "0,5"});
  EXPECT_EQ(apart.most_domains, 2U);
  EXPECT_EQ(apart.ring_rate, 15.75e9);
  EXPECT_EQ(apart.between_domains, Reach::sockets);
}

TEST(PredictionSummary, TheWorstLinkOfAnyNodeCounts) {
  const Topology cluster = replicate(load("dgx-h100"), 3);
  EXPECT_EQ(summary_of(damaged(cluster, {.slowed = {"node2/gpu3:node2/nvs0=50%"}})).ring_rate, 225e9);
  EXPECT_EQ(summary_of(damaged(cluster, {.without = {"node1/nic4:rail4"}})).network_rate, 350e9);
  const Summary cut_off = summary_of(damaged(load("dgx-h100"), {.without = {"gpu3:nvs0"}}));
  EXPECT_EQ(cut_off.ring_rate, 63e9);
  EXPECT_FALSE(cut_off.nvls);
}

TEST(PredictionSummary, RanksUseOnlyTheirNearNics) {
  const Topology cluster = replicate(load("dgx-h100"), 2);
  for (const int used : {1, 3, 8}) {
    EXPECT_EQ(summary_of(cluster, {.devices_per_node = used}).network_rate, used * 50e9);
  }
  const Summary grace = summary_of(replicate(load("gh200-quad"), 2), {.devices_per_node = 1});
  EXPECT_EQ(grace.network_rate, 25e9);
  EXPECT_TRUE(grace.gpu_direct);
  EXPECT_EQ(grace.transport, Transport::slingshot);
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
  EXPECT_EQ(summary_of(leaves_and_spine(4, 200_GBps)).network_exchange_rate, 50e9);
  const Summary thin = summary_of(leaves_and_spine(4, 50_GBps));
  EXPECT_EQ(thin.network_rate, 50e9);
  // Four hosts share the uplink, for 12 of their 15 peers.
  EXPECT_DOUBLE_EQ(thin.network_exchange_rate, 50e9 / 4 * 15 / 12);
  EXPECT_EQ(summary_of(leaves_and_spine(4, 10_GBps)).network_rate, 10e9);
}

TEST(PredictionSummary, LinksTellTheGenerationWithoutAName) {
  for (const char* preset :
       {"dgx1-v100", "dgx2", "dgx-a100", "dgx-h100", "dgx-b200", "gh200-quad", "mi250", "mi300x"}) {
    const Devices named = summary_of(load(preset)).devices;
    const Devices unnamed = summary_of(bare(load(preset)), {.devices_per_node = 2}).devices;
    EXPECT_EQ(unnamed.generation, named.generation) << preset;
    EXPECT_EQ(unnamed.fitted, named.fitted) << preset;
  }
}

}  // namespace
}  // namespace topoplan::advise::prediction
