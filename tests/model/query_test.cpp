#include "topoplan/query.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "model/hardware.hpp"
#include "model/helpers.hpp"

namespace topoplan {
namespace {

constexpr double unlimited = std::numeric_limits<double>::infinity();

Topology random_topology(std::mt19937& random) {
  Topology topology;
  const std::size_t count = 2 + random() % 5;
  for (NodeIndex node = 0; node < count; ++node) {
    topology.add_node({.id = std::to_string(node),
                       .kind = random() % 2 == 0 ? NodeKind::cuda : NodeKind::switch_,
                       .forwards = random() % 4 == 0});
  }
  for (auto left = random() % 14; left > 0; --left) {
    Link link{{.bandwidth = Bandwidth(static_cast<double>(1 + random() % 4)),
               .latency = Duration(static_cast<double>(random() % 5)),
               .status = random() % 8 == 0 ? LinkStatus::inactive : LinkStatus::active,
               .directed = random() % 4 == 0},
              static_cast<NodeIndex>(random() % count),
              static_cast<NodeIndex>(random() % count)};
    link.bandwidth = random() % 10 == 0 ? std::nullopt : link.bandwidth;
    link.latency = random() % 10 == 0 ? std::nullopt : link.latency;
    topology.add_link(link);
  }
  return topology;
}

/// Less is better: minus the width, the nodes, and the latency, which is infinite if unknown.
using Score = std::tuple<double, std::size_t, double>;

Score score_of(const Topology& topology, const std::vector<NodeIndex>& route, double unknown_width) {
  double width = unlimited;
  double latency = 0;
  for (std::size_t hop = 1; hop < route.size(); ++hop) {
    double sum = 0;
    double slowest = 0;
    for (const Link& link : topology.links()) {
      const auto ends = std::pair(route[hop - 1], route[hop]);
      if (link.status == LinkStatus::active &&
          (std::pair(link.from, link.to) == ends || (!link.directed && std::pair(link.to, link.from) == ends))) {
        sum += link.bandwidth ? link.bandwidth->bytes_per_second() : unknown_width;
        slowest = std::max(slowest, link.latency ? link.latency->seconds() : unlimited);
      }
    }
    const Node& sender = topology.nodes()[route[hop - 1]];
    width = std::min(width, hop == 1 || sender.forwards || sender.kind == NodeKind::switch_ ? sum : 0);
    latency += slowest;
  }
  return {-width, route.size(), latency};
}

/// Tries every way to go on from `route`.
Score best_score(const Topology& topology, std::vector<NodeIndex> route, NodeIndex to, double unknown_width) {
  if (const Score so_far = score_of(topology, route, unknown_width); route.back() == to || std::get<0>(so_far) == 0) {
    return so_far;
  }
  Score best{0, 0, 0};
  for (NodeIndex next = 0; next < topology.nodes().size(); ++next) {
    if (std::find(route.begin(), route.end(), next) == route.end()) {
      route.push_back(next);
      best = std::min(best, best_score(topology, route, to, unknown_width));
      route.pop_back();
    }
  }
  return best;
}

void compare_with_brute_force(const Topology& topology, NodeIndex from, NodeIndex to, std::optional<Bandwidth> entry) {
  const Score worst_case = best_score(topology, {from}, to, 0);
  const Score best_case = best_score(topology, {from}, to, unlimited);
  const bool known = std::get<0>(worst_case) == std::get<0>(best_case);
  ASSERT_EQ(entry, known ? std::optional(Bandwidth(-std::get<0>(best_case))) : std::nullopt);
  const std::optional<Connection> found = connection(topology, from, to);
  ASSERT_EQ(found.has_value(), std::get<0>(best_case) < 0);
  if (found) {
    const Score expected = known ? worst_case : best_case;
    EXPECT_EQ(found->bandwidth, entry);
    EXPECT_EQ(std::pair(found->route.front(), found->route.back()), std::pair(from, to));
    EXPECT_EQ(score_of(topology, found->route, known ? 0 : unlimited), expected);
    EXPECT_EQ(found->latency.value_or(Duration(unlimited)).seconds(), std::get<2>(expected));
  }
}

TEST(Query, ConnectionsAndTheMatrixMatchBruteForce) {
  for (unsigned seed = 0; seed < 300 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Topology topology = random_topology(random);
    const std::vector<NodeIndex> gpus = topology.default_ranks();
    const BandwidthMatrix matrix = bandwidth_matrix(topology, gpus);
    for (std::size_t from = 0; from < gpus.size(); ++from) {
      for (std::size_t to = 0; to < gpus.size(); ++to) {
        compare_with_brute_force(topology, gpus[from], gpus[to], matrix[from][to]);
      }
    }
  }
}

TEST(Query, TransferTimeIsLatencyPlusSizeOverBandwidth) {
  const Connection pair = connection(builtin("dgx-h100"), "gpu0", std::string("gpu5")).value();
  EXPECT_DOUBLE_EQ(pair.transfer_time(450_MB).value().seconds(), 1e-3 + 2e-6);
  EXPECT_EQ(connection(loose_gpus(1), 0, 0).value().transfer_time(1_GiB), Duration());
}

TEST(Query, UnknownStaysUnknown) {
  Topology box = loose_gpus(3);
  box.add_link(0, 1, {.latency = 1_us});
  box.add_link(0, 2, {.bandwidth = 1_GBps});
  EXPECT_FALSE(connection(box, 0, 1).value().transfer_time(1_GB));
  EXPECT_FALSE(connection(box, 0, 2).value().transfer_time(1_GB));
  EXPECT_FALSE(total_memory(box, NodeKind::cuda));
  EXPECT_FALSE(fastest_peer(box, 1));
  EXPECT_EQ(total_memory(box, NodeKind::rocm), 0_B);
}

TEST(Query, ParallelLinksAddUpInTheirDirections) {
  Topology box = loose_gpus(2);
  box.add_link(0, 1, {.kind = LinkKind::pcie, .bandwidth = 16_GBps, .latency = 2_us});
  box.add_link(0, 1, {.kind = LinkKind::xgmi, .bandwidth = 50_GBps, .latency = 1_us, .directed = true});
  box.add_link(0, 1, {.bandwidth = 900_GBps, .status = LinkStatus::inactive});
  const LinkProperties forth = link_between(box, 0, 1).value();
  EXPECT_TRUE(forth.kind == LinkKind::xgmi && forth.bandwidth == 66_GBps && forth.latency == 2_us);
  EXPECT_EQ(link_between(box, 1, 0).value().bandwidth, 16_GBps);
  EXPECT_FALSE(link_between(builtin("dgx-h100"), 0, 1));
}

TEST(Query, NvlinksAreCountedOverAllSwitches) {
  Topology box = loose_gpus(3);
  for (const int count : {5, 5, 4, 4}) {
    const NodeIndex hub = box.add_node({.id = "nvs" + std::to_string(box.nodes().size()), .kind = NodeKind::switch_});
    box.add_link(0, hub, hardware::nvlink(4, count));
    box.add_link(hub, 1, hardware::nvlink(4, 4));
  }
  const NvlinkDetails pair = nvlink_between(box, 0, 1).value();
  EXPECT_TRUE(pair.switched && pair.count == 16 && pair.generation == 4 && pair.bandwidth == 400_GBps);
  EXPECT_FALSE(nvlink_between(box, 0, 2));
  EXPECT_FALSE(nvlink_between(box, 0, 0));
  box.add_link(0, 2, {.kind = LinkKind::nvlink, .count = 2, .status = LinkStatus::inactive});
  EXPECT_EQ(nvlink_between(box, 2, 0).value().status, LinkStatus::inactive);
  box.add_link(0, 2, hardware::nvlink(4, 1));
  const NvlinkDetails mended = nvlink_between(box, 2, 0).value();
  EXPECT_TRUE(!mended.switched && mended.count == 1 && mended.status == LinkStatus::active);
}

TEST(Query, FastestPeerIsTheFirstOfTheWidest) {
  EXPECT_EQ(fastest_peer(builtin("dgx1-v100"), "gpu0"), 3U);
  EXPECT_EQ(fastest_peer(builtin("mi250"), 5), 4U);
  EXPECT_FALSE(fastest_peer(loose_gpus(2), 0));
}

TEST(Query, UnknownNodesAreErrors) {
  const Topology box = loose_gpus(2);
  EXPECT_REFUSED(connection(box, "gpu0", "gpu2"), "unknown node 'gpu2'");
  EXPECT_REFUSED(fastest_peer(box, -1), "no node -1");
  EXPECT_REFUSED(bandwidth_matrix(box, std::vector<NodeIndex>{0, 2}), "no node 2");
  EXPECT_REFUSED(classify(box, std::vector<NodeIndex>{0, 2}), "no node 2");
}

}  // namespace
}  // namespace topoplan
