#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "read/discover/join_hosts.hpp"
#include "read/formats/hwloc_xml.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::test {

using namespace read::discovery;

namespace {

/// The first socket has two NICs behind a PCIe switch, and the second has one of unknown speed on a root port.
Topology two_sockets() {
  using namespace xml;
  constexpr std::string_view nic = "0200 [0000:0000]";
  const std::string cards =
      port("0000:02:00.0", 16, card("0000:03:00.0", nic, 16, os_device("ib0", 2) + os_device("mlx5_0", 3))) +
      port("0000:02:01.0", 8, card("0000:04:00.0", nic, 8, os_device("eth0", 2)));
  Scratch scratch;
  const std::string file = scratch.write(
      "machine.xml", machine(package(0, port("0000:00:01.0", 32, port("0000:01:00.0", 32, cards))),
                             package(1, port("0001:00:01.0", 0, card("0001:01:00.0", nic, 0, os_device("eth1", 2))))));
  setenv("HWLOC_XMLFILE", file.c_str(), 1);
  Topology box = load("local");
  unsetenv("HWLOC_XMLFILE");
  return box;
}

std::map<std::string, Link> links_by_ends(const Topology& topology) {
  std::map<std::string, Link> links;
  for (const Link& link : topology.links()) {
    links[topology.nodes()[link.from].id + " " + topology.nodes()[link.to].id] = link;
  }
  return links;
}

TEST(Local, ShowsThisMachinesCpus) {
  const Topology box = load("local");
  EXPECT_FALSE(box.nodes()[box.index("cpu0")].host.empty());
  EXPECT_FALSE(box.nodes()[box.index("cpu0")].cores.empty());
  EXPECT_EQ(parse_topology(to_json(box)), box);
}

TEST(Local, KeepsTheHostsNameInSlurm) {
  setenv("SLURMD_NODENAME", "queue-dy-1", 1);
  const Topology box = load("local");
  unsetenv("SLURMD_NODENAME");
  EXPECT_EQ(box.nodes()[box.index("cpu0")].slurm_name, "queue-dy-1");
}

TEST(Local, FollowsThePcieTree) {
  const Topology box = two_sockets();
  EXPECT_EQ(box.nodes().size(), 7);
  EXPECT_EQ(box.nodes()[box.index("cpu1")].memory, 1_GiB);
  EXPECT_EQ(box.nodes()[box.index("eth1")].host, "box");
  const auto links = links_by_ends(box);
  EXPECT_EQ(links.size(), 7);
  EXPECT_EQ(links.at("eth0 network").status, LinkStatus::unsupported);
  EXPECT_EQ(links.at("mlx5_0 pcie0").bandwidth, 16_GBps);
  EXPECT_EQ(links.at("eth0 pcie0").bandwidth, 8_GBps);
  EXPECT_EQ(links.at("pcie0 cpu0").bandwidth, 32_GBps);
  EXPECT_EQ(links.at("eth1 cpu1").bandwidth_origin, Origin::assumed);
  EXPECT_EQ(links.at("cpu0 cpu1").bandwidth_origin, Origin::assumed);
}

TEST(JoinHosts, KeepsEachHostsOwnWiring) {
  Topology reporting = two_sockets();
  reporting.add_link("mlx5_0", "network", {.kind = LinkKind::network, .bandwidth = 100_Gbps});
  reporting.add_node({.id = "dual", .kind = NodeKind::nic});
  reporting.add_node({.id = "rail0", .kind = NodeKind::switch_, .name = "network"});
  reporting.add_link("dual", "rail0", {.kind = LinkKind::network, .bandwidth = 50_Gbps});
  reporting.add_link("dual", "network", {.kind = LinkKind::network, .status = LinkStatus::inactive});
  reporting.add_node({.id = "silent", .kind = NodeKind::nic});
  Topology bare;
  bare.add_node({.id = "cpu0", .kind = NodeKind::cpu});

  const Topology cluster = join_hosts({{"a", reporting}, {"b", bare}});
  const auto links = links_by_ends(cluster);
  EXPECT_EQ(links.at("a/mlx5_0 network").bandwidth, 100_Gbps);
  EXPECT_EQ(links.at("a/dual network").status, LinkStatus::inactive);
  EXPECT_EQ(std::ranges::count(cluster.links(), cluster.index("a/dual"), &Link::from), 2);
  EXPECT_EQ(links.at("a/silent network").bandwidth_origin, Origin::assumed);
  EXPECT_EQ(cluster.nodes()[cluster.index("b/cpu0")].host, "b");
  EXPECT_EQ(plan(cluster, {.size = 1_MiB}).rank_count, 3);
  EXPECT_EQ(links_by_ends(join_hosts({{"b", bare}}, 25_Gbps)).at("b/cpu0 network").bandwidth, 25_Gbps);
}

}  // namespace
}  // namespace topoplan::test
