#include "model/hardware.hpp"
#include "model/helpers.hpp"

namespace topoplan {
namespace {

TEST(Model, FindsEveryIdAsItGrows) {
  const Topology topology = loose_gpus(1000);
  for (NodeIndex gpu = 0; gpu < 1000; ++gpu) {
    ASSERT_EQ(topology.find("gpu" + std::to_string(gpu)), gpu);
  }
  EXPECT_FALSE(topology.find("gpu1000"));
  EXPECT_FALSE(Topology().find("gpu0"));
}

TEST(Model, RefusesWhatCannotBeAndStaysWhole) {
  Topology box = loose_gpus(2);
  EXPECT_REFUSED(box.add_node({.id = ""}), "needs an id");
  EXPECT_REFUSED(box.add_node({.id = "gpu1"}), "two nodes have the id 'gpu1'");
  EXPECT_REFUSED(box.add_node({.id = "x", .aggregates = true}), "only a switch");
  EXPECT_REFUSED(box.add_link("gpu0", "gpu2", {}), "unknown node 'gpu2'");
  EXPECT_REFUSED(box.add_link(0, 2, {}), "there are 2 nodes");
  EXPECT_REFUSED(box.add_link(0, 1, {.bandwidth = Bandwidth(-1)}), "bandwidth");
  EXPECT_REFUSED(box.add_link(0, 1, {.bandwidth = Bandwidth(0)}), "bandwidth");
  EXPECT_REFUSED(box.add_link(0, 1, {.latency = Duration(-1)}), "latency");
  EXPECT_REFUSED(box.add_link(0, 1, {.count = 0}), "count");
  EXPECT_REFUSED(box.add_link(0, 1, {.kind = LinkKind::nvlink, .generation = 7}), "no generation 7");
  EXPECT_REFUSED(box.reserve(Topology::max_nodes + 1, 0), "at most");
  EXPECT_TRUE(box == loose_gpus(2));
}

TEST(Model, RanksAreAcceleratorsOrElseCpus) {
  Topology box;
  box.add_node({.id = "nic", .kind = NodeKind::nic});
  box.add_node({.id = "cpu", .kind = NodeKind::cpu});
  EXPECT_EQ(box.default_ranks(), std::vector<NodeIndex>{1});
  box.add_node({.id = "gpu", .kind = NodeKind::metal});
  EXPECT_EQ(box.default_ranks(), std::vector<NodeIndex>{2});
}

TEST(Hardware, KnowsModelsByTheNamesThatDriversAndUsersGive) {
  EXPECT_EQ(hardware::gpu_model("NVIDIA A100-SXM4-40GB").name, "A100");
  EXPECT_EQ(hardware::gpu_model("NVIDIA A100-SXM4-40GB").memory_gib, 40);
  EXPECT_EQ(hardware::gpu_model("NVIDIA H100 PCIe").name, "H100 PCIe");
  EXPECT_EQ(hardware::gpu_model("rtx4090").name, "RTX 4090");
  EXPECT_REFUSED(hardware::gpu_model("H1000"), "unknown GPU model 'H1000'");
}

}  // namespace
}  // namespace topoplan
