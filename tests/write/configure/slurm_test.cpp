#include <gtest/gtest.h>

#include <filesystem>
#include <set>

#include "support/run.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/io.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

std::set<std::pair<std::string, std::string>> cables_of(const Topology& topology) {
  std::set<std::pair<std::string, std::string>> cables;
  for (const Link& link : topology.links()) {
    cables.emplace(topology.nodes()[link.from].id, topology.nodes()[link.to].id);
  }
  return cables;
}

TEST(SlurmTopology, AnUnevenTreeComesBackWordForWord) {
  const std::string tree =
      "# For TopologyPlugin=topology/tree\n"
      "SwitchName=s0 Nodes=gpu[08-10,12],n[9-10,011],login\n"
      "SwitchName=s1 Nodes=a1b[3,2]\n"
      "SwitchName=s2 Nodes=c7\n"
      "SwitchName=middle Switches=s[1-2]\n"
      "SwitchName=root Switches=s0,middle\n";
  EXPECT_EQ(slurm_topology(parse_topology(tree)).text, tree);
}

TEST(SlurmTopology, RailsReadBackAsTheSameCluster) {
  const Outcome exported = run_topoplan({"export", "dgx-h100", "--nodes", "12", "--format", "slurm"});
  EXPECT_TRUE(mentions(exported.out, "SwitchName=rail7 Nodes=node[0-11]\n"));
  const Outcome again = run_topoplan({"export", "-", "--with", "dgx-h100"}, exported.out);
  EXPECT_EQ(cables_of(parse_topology(again.out)), cables_of(replicate(load("dgx-h100"), 12)));
}

TEST(SlurmTopology, RealTreesReadBack) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  int checked = 0;
  for (const auto& entry : std::filesystem::directory_iterator(TOPOPLAN_SHARED_DIR "/data/topologies/slurm")) {
    Topology original;
    Configuration file;
    try {
      original = load(entry.path().string());
      file = slurm_topology(original);
    } catch (const Error&) {
      continue;
    }
    if (file.warnings.empty() && devices_of(original, NodeKind::nic).empty()) {
      EXPECT_EQ(cables_of(parse_topology(file.text)), cables_of(original)) << entry.path();
      ++checked;
    }
  }
  EXPECT_GT(checked, 4);
}

Topology two_leaves(const std::string& host) {
  Topology fabric;
  for (const std::string& name : {std::string("a"), host}) {
    fabric.add_link(fabric.add_node({.id = name, .kind = NodeKind::cpu, .host = name}),
                    fabric.add_node({.id = name == "a" ? "leaf #" : "leaf\n=", .kind = NodeKind::switch_}), {});
  }
  fabric.add_link("leaf #", "leaf\n=", {});
  return fabric;
}

TEST(SlurmTopology, LeavesThatAreLinkedGetARootAndPlainNames) {
  const Configuration file = slurm_topology(two_leaves("b"));
  EXPECT_TRUE(mentions(
      file.text, "SwitchName=leaf__ Nodes=a\nSwitchName=leaf__-2 Nodes=b\nSwitchName=top Switches=leaf__,leaf__-2\n"));
  EXPECT_TRUE(mentions(file.warnings.at(0), "made-up switch"));
}

TEST(SlurmTopology, SpinesAreFoundWhicheverWayTheCablesAreListed) {
  Topology fabric;
  const NodeIndex spine = fabric.add_node({.id = "spine", .kind = NodeKind::switch_});
  for (const std::string number : {"1", "2"}) {
    const NodeIndex leaf = fabric.add_node({.id = "leaf" + number, .kind = NodeKind::switch_});
    fabric.add_link(spine, leaf, {});
    fabric.add_link(leaf, fabric.add_node({.id = "n" + number, .kind = NodeKind::cpu, .host = "n" + number}), {});
  }
  EXPECT_TRUE(
      mentions(slurm_topology(fabric).text, "SwitchName=spine Switches=leaf[1-2]\nSwitchName=leaf1 Nodes=n1\n"));
}

TEST(SlurmTopology, RefusesWhatATreeCannotSay) {
  EXPECT_THROW(slurm_topology(two_leaves("b,c")), Error);
  EXPECT_TRUE(
      refused(run_topoplan({"export", "-", "--format", "slurm"}, "RingName=r Nodes=n[1-4]"), "linked directly"));
  EXPECT_TRUE(refused(run_topoplan({"export", "dgx2", "--nodes", "2", "--format", "slurm-block"}), "no NVLink domain"));
}

TEST(SlurmTopology, UsesSlurmsNamesForHosts) {
  Topology cluster;
  const NodeIndex leaf = cluster.add_node({.id = "leaf", .kind = NodeKind::switch_});
  for (const std::string host : {"n0.example.org", "n1.example.org"}) {
    cluster.add_link(cluster.add_node({.id = host, .kind = NodeKind::cpu, .host = host}), leaf, {});
  }
  cluster.add_link(cluster.add_node({.id = "c", .kind = NodeKind::cpu, .host = "ip-7", .slurm_name = "n2"}), leaf, {});
  EXPECT_TRUE(mentions(slurm_topology(cluster).text, "SwitchName=leaf Nodes=n[0-2]\n"));
}

TEST(SlurmBlocks, APartlyFilledRackDoesNotSetTheSize) {
  const Configuration file = slurm_blocks(replicate(load("gb200-nvl72"), 38));
  EXPECT_TRUE(mentions(file.text, "BlockName=block2 Nodes=node[36-37]\nBlockSizes=18\n"));
  EXPECT_TRUE(mentions(file.warnings.at(0), "before 25.05"));
}

TEST(SlurmBlocks, AreTheNvlinkDomains) {
  const Configuration file = slurm_blocks(replicate(load("gb200-nvl72"), 36));
  EXPECT_TRUE(
      mentions(file.text, "BlockName=block0 Nodes=node[0-17]\nBlockName=block1 Nodes=node[18-35]\nBlockSizes=18\n"));
  const Outcome again = run_topoplan({"export", "-", "--with", "gb200-nvl72", "--format", "slurm-block"}, file.text);
  EXPECT_EQ(again.out, file.text);
}

}  // namespace
}  // namespace topoplan::test
