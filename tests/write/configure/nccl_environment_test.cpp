#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

/// As a child of the shell that sourced the script sees it.
std::string exported(const std::string& script, const std::string& variable, const std::string& host = "") {
  Scratch scratch;
  const Outcome outcome =
      run_program({"env", "-i", "SLURMD_NODENAME=" + host, "HIP_VISIBLE_DEVICES=7", "sh", "-ec",
                   R"(. "$0"; printenv "$1" || echo unset)", scratch.write("nccl.sh", script), variable});
  EXPECT_EQ(outcome.err, "");
  return outcome.out.substr(0, outcome.out.size() - 1);
}

/// Two GPUs with a NIC beside each, a third as fast on the CPU, and a slow one beside the first GPU.
Topology box_with_adapters(const std::string& second_name) {
  Topology box;
  const LinkProperties pcie{.kind = LinkKind::pcie, .bandwidth = 63_GBps};
  box.add_node({.id = "cpu", .kind = NodeKind::cpu});
  box.add_node({.id = "network", .kind = NodeKind::switch_});
  for (const std::string number : {"0", "1"}) {
    box.add_node({.id = "gpu" + number, .kind = NodeKind::cuda});
    box.add_node({.id = "pcie" + number, .kind = NodeKind::switch_});
    box.add_link("gpu" + number, "pcie" + number, pcie);
    box.add_link("pcie" + number, "cpu", pcie);
  }
  const auto add_nic = [&](const std::string& name, std::string_view parent, Bandwidth rate) {
    box.add_node({.id = name, .kind = NodeKind::nic, .name = name});
    box.add_link(name, parent, pcie);
    box.add_link(name, "network", {.kind = LinkKind::network, .bandwidth = rate});
  };
  add_nic("mlx5_0", "pcie0", 400_Gbps);
  add_nic(second_name, "pcie1", 400_Gbps);
  add_nic("mlx5_2", "cpu", 400_Gbps);
  add_nic("mlx5_3", "pcie0", 100_Gbps);
  return box;
}

TEST(NcclEnvironment, NamesTheFastNicsBesideTheRanks) {
  const Topology box = box_with_adapters("mlx5_1");
  EXPECT_EQ(exported(nccl_environment(box).text, "NCCL_IB_HCA"), "=mlx5_0,mlx5_1");
  const std::string second = nccl_environment(box, {.ranks = {box.index("gpu1")}}).text;
  EXPECT_EQ(exported(second, "NCCL_IB_HCA"), "=mlx5_1");
  EXPECT_EQ(exported(second, "CUDA_VISIBLE_DEVICES"), "1");
  EXPECT_THROW(nccl_environment(box_with_adapters("mlx5_1,mlx5_9")), Error);
}

TEST(NcclEnvironment, AwkwardNamesStayText) {
  const std::string name = "mlx5 '$(echo a)' `echo b`;\"\\\n# $HOME *";
  const std::string script = nccl_environment(box_with_adapters(name), {.topology_file = name}).text;
  EXPECT_EQ(exported(script, "NCCL_IB_HCA"), "=mlx5_0," + name);
  EXPECT_EQ(exported(script, "NCCL_TOPO_FILE"), name);
}

TEST(NcclEnvironment, LeavesGoodDefaultsAlone) {
  const std::string script = nccl_environment(replicate(load("dgx-h100"), 2)).text;
  EXPECT_FALSE(mentions(script, "export"));
}

/// A GPU and a NIC with these <net> elements under each of some PCIe switches, and then `rest`.
Topology dump_with(const std::vector<std::string>& nets, const std::string& rest = "") {
  std::string text = R"(<system version="1"><cpu numaid="0">)";
  for (std::size_t gpu = 0; gpu < nets.size(); ++gpu) {
    text += fmt::format(R"(<pci busid="0000:{0}0:00.0"><pci busid="0000:{0}1:00.0"><gpu dev="{0}" sm="90"/></pci>
<pci busid="0000:{0}2:00.0"><nic>{1}</nic></pci></pci>)",
                        gpu, nets[gpu]);
  }
  return parse_topology(text + (rest.empty() ? "" : R"(<pci busid="0000:f0:00.0"><nic>)" + rest + "</nic></pci>") +
                        "</cpu></system>");
}

std::string net(std::string_view name, int gigabits) {
  return fmt::format(R"(<net name="{}" speed="{}000"/>)", name, gigabits);
}

std::string hcas(const Topology& topology) { return exported(nccl_environment(topology).text, "NCCL_IB_HCA"); }

TEST(NcclEnvironment, KeepsEveryPortOfACard) {
  const std::vector cards = {net("mlx5_0", 200) + net("mlx5_1", 200), net("mlx5_2", 200) + net("mlx5_3", 200)};
  EXPECT_EQ(hcas(dump_with(cards)), "unset");
  EXPECT_EQ(hcas(dump_with(cards, net("mlx5_4", 400))), "=mlx5_0,mlx5_1,mlx5_2,mlx5_3");
  EXPECT_EQ(hcas(dump_with({net("mlx5_0+mlx5_1", 400), net("mlx5_2_dma", 400)}, net("mlx5_3", 25))),
            "=mlx5_0,mlx5_1,mlx5_2");
}

TEST(NcclEnvironment, OneFastPortDoesNotDisplaceManySlowerOnes) {
  EXPECT_EQ(hcas(dump_with({net("mlx5_0", 400), net("mlx5_1", 200), net("mlx5_2", 200)})), "unset");
  EXPECT_EQ(hcas(dump_with({net("mlx5_0", 400), net("mlx5_1", 400), net("mlx5_2", 100)})), "=mlx5_0,mlx5_1");
}

TEST(NcclEnvironment, NeverNamesANicWithoutACable) {
  const Topology box = dump_with({net("mlx5_0", 400), net("mlx5_1", 400)}, net("mlx5_2", 400));
  EXPECT_EQ(hcas(damaged(box, {.without = {"nic0:rail0"}})), "=mlx5_1");
  EXPECT_EQ(hcas(damaged(box, {.without = {"nic0", "nic1"}})), "^=mlx5_0,mlx5_1,mlx5_2");
  const std::string script = nccl_environment(damaged(replicate(box, 2), {.without = {"node1/nic1"}})).text;
  EXPECT_EQ(exported(script, "NCCL_IB_HCA", "node0"), "=mlx5_0,mlx5_1");
  EXPECT_EQ(exported(script, "NCCL_IB_HCA", "node1.example.org"), "=mlx5_0");
}

TEST(NcclEnvironment, KeepsToTheGpusOfTheMask) {
  const auto masked = [](NodeKind kind, int first) {
    Topology box;
    for (const int gpu : {0, 1}) {
      box.add_node({.id = std::to_string(gpu), .kind = kind, .ordinal = gpu, .unmasked_ordinal = first + gpu});
    }
    return box;
  };
  const std::string script = nccl_environment(masked(NodeKind::cuda, 4)).text;
  EXPECT_EQ(exported(script, "CUDA_VISIBLE_DEVICES"), "4,5");
  EXPECT_EQ(exported(script, "CUDA_DEVICE_ORDER"), "PCI_BUS_ID");
  EXPECT_EQ(exported(nccl_environment(masked(NodeKind::cuda, 0)).text, "CUDA_VISIBLE_DEVICES"), "0,1");
  const std::string amd = nccl_environment(masked(NodeKind::rocm, 4), {.ranks = {1}}).text;
  EXPECT_EQ(exported(amd, "ROCR_VISIBLE_DEVICES"), "5");
  EXPECT_EQ(exported(amd, "HIP_VISIBLE_DEVICES"), "unset");
  EXPECT_TRUE(mentions(nccl_topology(masked(NodeKind::cuda, 4)).text, R"(<gpu dev="5")"));
}

TEST(NcclEnvironment, FollowsTheFabric) {
  const std::string rack = nccl_environment(replicate(load("gb200-nvl72"), 2)).text;
  EXPECT_EQ(exported(rack, "NCCL_MNNVL_ENABLE"), "unset");
  EXPECT_EQ(exported(rack, "NCCL_NET_GDR_C2C"), "1");

  const Topology cluster = replicate(load("dgx-h100"), 2);
  Topology rails;
  std::ranges::for_each(cluster.nodes(), [&](const Node& node) { rails.add_node(node); });
  for (const Link& link : cluster.links()) {
    if (link.to != cluster.index("spine")) {
      rails.add_link(link);
    }
  }
  EXPECT_EQ(exported(nccl_environment(rails).text, "NCCL_CROSS_NIC"), "0");
}

TEST(NcclEnvironment, TheCommandTakesTheJobsDevices) {
  const auto run = [](std::vector<std::string> words) {
    words.insert(words.begin(), {"export", "--format", "nccl-env"});
    return run_topoplan(words);
  };
  EXPECT_EQ(exported(run({"dgx-a100", "--devices", "0,2,1,3"}).out, "CUDA_VISIBLE_DEVICES"), "0,2,1,3");
  EXPECT_EQ(exported(run({"mi300x", "--devices-per-node", "2"}).out, "ROCR_VISIBLE_DEVICES"), "0,1");
  const Outcome uneven = run({"dgx-a100", "--nodes", "2", "--devices", "0,9"});
  EXPECT_EQ(exported(uneven.out, "CUDA_VISIBLE_DEVICES", "node0"), "0");
  EXPECT_EQ(exported(uneven.out, "CUDA_VISIBLE_DEVICES", "node1"), "1");
  EXPECT_TRUE(mentions(uneven.err, "differs between hosts"));
  EXPECT_TRUE(refused(run({"trn1.32xlarge"}), "of the kind neuron"));
  EXPECT_TRUE(refused(run_topoplan({"export", "dgx2", "--topo-file", "x"}), "does not go with --format json"));
}

}  // namespace
}  // namespace topoplan::test
