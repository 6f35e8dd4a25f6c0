#include "topoplan/transfers.hpp"

#include <gtest/gtest.h>

#include "support/random_fabric.hpp"
#include "support/run.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

struct Use {
  NodeIndex from;
  NodeIndex to;
  double start;
  double end;
  double rate;
};

/// Replays the plan on the topology's own links.
void expect_feasible(const Setting& setting, const std::vector<TransferRequest>& rows, const TransferPlan& plan) {
  const Capacities capacities = capacities_of(setting);
  std::vector<Use> uses;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const TimedTransfer& timed = plan.transfers.at(row);
    Bytes sent;
    for (const Stream& stream : timed.streams) {
      EXPECT_EQ(stream.route.front(), rows[row].from);
      EXPECT_EQ(stream.route.back(), rows[row].to);
      sent = sent + stream.size;
      const double end = (timed.start + stream.size / stream.rate).seconds();
      double arrival = end;
      for (std::size_t hop = 1; hop < stream.route.size(); ++hop) {
        const Use use{stream.route[hop - 1], stream.route[hop], timed.start.seconds(), end,
                      stream.rate.bytes_per_second()};
        uses.push_back(use);
        arrival += link_between(setting.topology, use.from, use.to).value().latency.value_or(Duration()).seconds();
      }
      EXPECT_LE(arrival, timed.finish.seconds() * (1 + 1e-9));
    }
    EXPECT_EQ(sent, rows[row].from == rows[row].to ? Bytes() : rows[row].size);
    EXPECT_LE(timed.finish, plan.time);
  }
  for (const Use& use : uses) {
    const double now = use.start + (use.end - use.start) * 1e-4;
    double rate = 0;
    for (const Use& other : uses) {
      rate += other.from == use.from && other.to == use.to && other.start <= now && now < other.end ? other.rate : 0;
    }
    EXPECT_LE(rate, capacities[use.from][use.to] * (1 + 1e-6));
  }
  EXPECT_LE(plan.limit, plan.time);
}

/// The most bytes per capacity over every set of nodes. With one source, that time can be reached.
double slowest_cut(const Setting& setting, const std::vector<TransferRequest>& rows) {
  const Capacities capacities = capacities_of(setting);
  double slowest = 0;
  for (unsigned set = 0; set < 1U << capacities.size(); ++set) {
    const auto leaves = [&](std::size_t from, std::size_t to) { return (set >> from & ~(set >> to) & 1U) != 0; };
    double bytes = 0;
    double capacity = 0;
    for (const TransferRequest& row : rows) {
      bytes += leaves(row.from, row.to) ? static_cast<double>(row.size.count()) : 0;
    }
    for (std::size_t from = 0; from < capacities.size(); ++from) {
      for (std::size_t to = 0; to < capacities.size(); ++to) {
        capacity += leaves(from, to) ? capacities[from][to] : 0;
      }
    }
    slowest = bytes > 0 ? std::max(slowest, bytes / capacity) : slowest;
  }
  return slowest;
}

TEST(Transfers, PlansAreFeasibleAndLargeOnesMeetTheBound) {
  std::mt19937 random(1);
  for (unsigned trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 5, .most_others = 3, .one_way = trial % 2 == 0});
    const bool one_source = trial % 3 == 0;
    const bool small = trial % 3 == 1;
    std::vector<TransferRequest> rows(2 + random() % 8);
    for (TransferRequest& row : rows) {
      row = {setting.ranks[one_source ? 0 : random() % 5], setting.ranks[random() % 5],
             (small ? 10_KiB : 100_GiB) * (random() % 10)};
    }
    const TransferPlan plan = plan_transfers(setting.topology, rows, setting.ranks);
    expect_feasible(setting, rows, plan);
    const double cut = slowest_cut(setting, rows);
    EXPECT_GE(plan.time.seconds(), cut * (1 - 1e-9));
    if (!small) {
      EXPECT_LE(plan.time.seconds(), (one_source ? cut : plan.limit.seconds()) * 1.001);
    }
  }
}

Topology triangle() {
  Topology topology;
  for (const char* id : {"a", "b", "c"}) {
    topology.add_node({.id = id, .kind = NodeKind::cuda});
  }
  for (NodeIndex node = 0; node < 3; ++node) {
    topology.add_link(node, (node + 1) % 3, {.bandwidth = Bandwidth(1000), .latency = Duration(1)});
  }
  return topology;
}

TEST(Transfers, ADetourIsTakenOnlyAsFarAsItsLatencyPays) {
  const TransferPlan small = plan_transfers(triangle(), {{{0, 1, 500_B}}});
  EXPECT_EQ(small.transfers[0].streams.size(), 1U);
  EXPECT_NEAR(small.time.seconds(), 1.5, 1e-9);
  // 2000 bytes go directly and 1000 by way of c.
  EXPECT_NEAR(plan_transfers(triangle(), {{{0, 1, 3000_B}}}).time.seconds(), 3, 0.005);
}

TEST(Transfers, RivalsTakeTurnsAndOthersRunBesideThem) {
  const std::vector<TransferRequest> rows{{0, 1, 3000_B}, {0, 1, 1000_B}, {1, 0, 2000_B}};
  const TransferPlan plan = plan_transfers(triangle(), rows, std::vector<NodeIndex>{0, 1});
  for (const auto& [row, start, finish] : {std::tuple(0, 1, 5), {1, 0, 2}, {2, 0, 3}}) {
    EXPECT_NEAR(plan.transfers[row].start.seconds(), start, 1e-9);
    EXPECT_NEAR(plan.transfers[row].finish.seconds(), finish, 1e-9);
  }
  EXPECT_NEAR(plan.limit.seconds(), 5, 1e-9);
}

TEST(Transfers, ManyPairsComeNearTheBoundWithoutTheSolver) {
  const Topology torus = load("torus:6x6");
  const Setting setting{torus, torus.default_ranks()};
  std::vector<TransferRequest> rows;
  for (const NodeIndex from : setting.ranks) {
    for (const NodeIndex to : setting.ranks) {
      rows.push_back({from, to, 1_GiB});
    }
  }
  const TransferPlan plan = plan_transfers(torus, rows);
  EXPECT_LE(plan.limit, plan.time);
  EXPECT_LE(plan.time.seconds(), plan.limit.seconds() * 1.05);
}

TEST(Transfers, WithoutRelaysOnlyNodesThatForwardPassBytesOn) {
  std::mt19937 random(2);
  int stranded = 0;
  for (unsigned trial = 0; trial < 120; ++trial) {
    SCOPED_TRACE(trial);
    const Setting setting = random_fabric(random, {.ranks = 5, .most_others = 3, .one_way = trial % 2 == 0});
    const std::vector<TransferRequest> rows{{setting.ranks[0], setting.ranks[1], 100_GiB}};
    // With no other ranks, the cuts see only the nodes that forward.
    const double cut = slowest_cut({setting.topology, {rows[0].from, rows[0].to}}, rows);
    const TransferPlan relayed = plan_transfers(setting.topology, rows, setting.ranks);
    ASSERT_EQ(relayed.plain_time.has_value(), std::isfinite(cut));
    if (!relayed.plain_time) {
      EXPECT_THROW(plan_transfers(setting.topology, rows, setting.ranks, Relaying::forbidden), Error);
      ++stranded;
      continue;
    }
    const TransferPlan plan = plan_transfers(setting.topology, rows, setting.ranks, Relaying::forbidden);
    expect_feasible(setting, rows, plan);
    EXPECT_NEAR(plan.time.seconds() / cut, 1, 1e-3);
    EXPECT_EQ(plan.plain_time, relayed.plain_time);
    EXPECT_LE(plan.time, plan.plain_time);
  }
  EXPECT_GT(stranded, 0);
  EXPECT_LT(stranded, 100);
}

TEST(Transfers, APlainCopyBetweenHostsHasOneNic) {
  const Topology hosts = replicate(load("dgx-h100"), 2);
  const std::vector<TransferRequest> rows{{hosts.default_ranks()[0], hosts.default_ranks()[8], 1_GB}};
  const TransferPlan plan = plan_transfers(hosts, rows);
  EXPECT_NEAR(plan.plain_time.value().seconds(), 1 / 50.0, 1e-5);
  EXPECT_NEAR(plan.time.seconds(), 1 / 400.0, 2e-5);
  // Through the CPU it reaches a second NIC, and fills its own PCIe link.
  EXPECT_NEAR(plan_transfers(hosts, rows, {}, Relaying::forbidden).time.seconds(), 1 / 63.0, 5e-5);
}

TEST(Transfers, AnUnreachableEndIsAnError) {
  Topology topology = triangle();
  topology.add_node({.id = "d", .kind = NodeKind::cuda});
  EXPECT_THROW(plan_transfers(topology, {{{0, 3, 1_B}}}), Error);
}

TEST(TransfersCommand, ShowsPlainCopiesAndCanForbidRelays) {
  const std::string row = "from,to,bytes\n0,2,50GB\n";
  EXPECT_TRUE(mentions(run_topoplan({"transfers", "dgx-h100", "-"}, row).out, "111.1 ms"));
  EXPECT_TRUE(mentions(run_topoplan({"transfers", "line:3", "-", "--json"}, row).out, R"("plain_seconds": null)"));
  EXPECT_TRUE(refused(run_topoplan({"transfers", "line:3", "-", "--no-relays"}, row), "without a relay"));
}

TEST(TransfersCommand, ReadsATableAndNamesAWrongLine) {
  const std::vector<std::string> words{"transfers", "dgx1-v100", "-", "--json"};
  EXPECT_TRUE(mentions(run_topoplan(words, "From;To;Bytes\n0;gpu1;1 kB\n").out,
                       R"({"transfers": [{"from": "gpu0", "to": "gpu1", "bytes": 1000, "start": 0)"));
  EXPECT_TRUE(refused(run_topoplan(words, "from,to,bytes\n0,1,5\n0,8,5\n"), "line 3: there is no device 8"));
}

}  // namespace
}  // namespace topoplan::test
