#include "model/runtime_names.hpp"

#include <gtest/gtest.h>

#include "topoplan/io.hpp"

namespace topoplan {
namespace {

TEST(RuntimeNames, AMaskCountsTheHiddenDevices) {
  EXPECT_EQ(visibility_number({.id = "gpu4", .ordinal = 0, .unmasked_ordinal = 4}), 4);
  EXPECT_EQ(visibility_number({.id = "gpu2", .ordinal = 2}), 2);
  EXPECT_EQ(visibility_number({.id = "gpu"}), std::nullopt);
}

TEST(RuntimeNames, SlurmDropsTheDomainWhereThatIsSafe) {
  Topology cluster;
  for (const char* host : {"n0.example.org", "n1", "10.0.0.7", "twin.east", "twin.west"}) {
    cluster.add_node({.id = host, .host = host});
  }
  cluster.add_node({.id = "nic", .host = "ip-10-0-0-9.internal"});
  cluster.add_node({.id = "gpu", .host = "ip-10-0-0-9.internal", .slurm_name = "queue-dy-1"});
  const std::unordered_map<std::string_view, std::string_view> expected = {
      {"n0.example.org", "n0"},   {"n1", "n1"},
      {"10.0.0.7", "10.0.0.7"},   {"twin.east", "twin.east"},
      {"twin.west", "twin.west"}, {"ip-10-0-0-9.internal", "queue-dy-1"}};
  EXPECT_EQ(slurm_names(cluster), expected);
}

TEST(RuntimeNames, EachPortHasItsOwnCable) {
  Topology box;
  const NodeIndex card = box.add_node({.id = "nic0", .kind = NodeKind::nic, .rdma_ports = {"mlx5_0", "mlx5_1"}});
  const NodeIndex loose = box.add_node({.id = "mlx5_2", .kind = NodeKind::nic});
  box.add_node({.id = "eth0", .kind = NodeKind::nic});
  box.add_node({.id = "leaf", .kind = NodeKind::switch_});
  box.add_link("nic0", "leaf", {.kind = LinkKind::network, .status = LinkStatus::inactive});
  box.add_link("nic0", "leaf", {.kind = LinkKind::network, .bandwidth = 200_Gbps});
  const auto ports = rdma_ports(box);
  ASSERT_EQ(ports.size(), 2U);
  EXPECT_FALSE(ports.at(card).at(0).works);
  EXPECT_TRUE(ports.at(card).at(1).works);
  EXPECT_EQ(ports.at(card).at(1).rate, 200_Gbps);
  EXPECT_EQ(ports.at(loose).at(0).name, "mlx5_2");
  EXPECT_FALSE(ports.at(loose).at(0).works);
}

TEST(RuntimeNames, TheTopologyFileKeepsThem) {
  Topology box;
  box.add_node({.id = "gpu4", .kind = NodeKind::cuda, .ordinal = 0, .unmasked_ordinal = 4, .slurm_name = "a.b"});
  box.add_node({.id = "cpu0", .kind = NodeKind::cpu, .processor = Processor{"x86_64", "GenuineIntel", 6, 143}});
  box.add_node({.id = "cpu1", .kind = NodeKind::cpu, .processor = Processor{.arch = "arm64"}, .slot = "1:*"});
  box.add_node({.id = "nic0", .kind = NodeKind::nic, .rdma_ports = {"mlx4_0:1", "odd\"name"}});
  EXPECT_EQ(parse_topology(to_json(box)), box);
}

TEST(RuntimeNames, AUsersNotesUnderLikeKeysStillOpen) {
  const Topology box = parse_topology(R"({"format": "topoplan-topology", "version": 1, "links": [], "nodes": [
      {"id": "a", "kind": "cpu", "processor": "Xeon", "rdma_ports": 2},
      {"id": "b", "kind": "cpu", "processor": {"name": "Xeon"}, "rdma_port": "mlx5_0", "processors": 2}]})");
  EXPECT_EQ(box.nodes().at(0), (Node{.id = "a", .kind = NodeKind::cpu}));
  EXPECT_EQ(box.nodes().at(1), (Node{.id = "b", .kind = NodeKind::cpu}));
}

}  // namespace
}  // namespace topoplan
