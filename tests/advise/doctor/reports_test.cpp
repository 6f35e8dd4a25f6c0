// Troubles that users have reported in public, each rebuilt on a small input.
#include "advise/doctor/helpers.hpp"

namespace topoplan::test {
namespace {

std::string link_status(int gpu, std::string_view model, int active, int inactive) {
  std::string text = fmt::format("GPU {}: {} (UUID: GPU-{})\n", gpu, model, gpu);
  for (int link = 0; link < active + inactive; ++link) {
    text += fmt::format("\t Link {}: {}\n", link, link < active ? "25 GB/s" : "<inactive>");
  }
  return text;
}

Topology crossed_pairs() {
  return parse_topology(matrix(4, 0, [](int a, int b) { return b - a == 2 ? "NV12" : "PHB"; }));
}

// NVIDIA/nccl#340
TEST(Reports, ABridgeThatIsNotFullySeated) {
  const auto pair = [](const char* cell) { return matrix(2, 0, [&](int, int) { return cell; }); };
  const Diagnosis half(parse_topology(pair("NV2"), {.gpu = "RTX 3090"}));
  EXPECT_EQ(half.faults(), Checks{"missing-link"});
  EXPECT_TRUE(mentions(half.of("missing-link").evidence, "gpu1 has 2, where this model should have 4 NVLinks"));
  EXPECT_TRUE(mentions(half.of("missing-link").fix, "bridge"));
  EXPECT_EQ(Diagnosis(parse_topology(pair("NV8"), {.gpu = "A100"})).faults(), Checks{"missing-link"});
  EXPECT_TRUE(Diagnosis(parse_topology(pair("NV4"), {.gpu = "RTX 3090"})).findings().empty());
  // So would two of a board's four look in a container.
  EXPECT_EQ(Diagnosis(parse_topology(pair("NV4"), {.gpu = "A100"})).faults(), Checks{});
}

// Azure/azhpc-diagnostics#73
TEST(Reports, AV100WithTwoOfSixLinksInactive) {
  std::string text = matrix(4, 0, [](int a, int b) { return a == 1 && b == 3 ? "PHB" : "NV2"; });
  for (int gpu = 0; gpu < 4; ++gpu) {
    text += link_status(gpu, "Tesla V100-SXM2-32GB", gpu % 2 == 1 ? 4 : 6, gpu % 2 == 1 ? 2 : 0);
  }
  const Diagnosis box(parse_topology(text));
  EXPECT_EQ(box.faults(), Checks{"inactive-link"});
  EXPECT_EQ(box.ids_of("inactive-link"), "gpu1 gpu3");
  EXPECT_TRUE(mentions(box.of("inactive-link").cost,
                       "50 GB/s of link bandwidth is lost each way; the limit for allreduce falls from 165.8 GB/s"));
}

// NVIDIA/nccl#820
TEST(Reports, AGroupWhoseGpusChooseOneNic) {
  const Topology box = nccl_box(switch_pci(0, gpu_pci(0) + gpu_pci(1) + nic_pci(0)) +
                                switch_pci(1, gpu_pci(2) + gpu_pci(3) + nic_pci(1)));
  const Finding shared = Diagnosis(box, {.devices = "0,1"}).of("shared-nic");
  EXPECT_EQ(shared.evidence, "gpu0 uses mlx5_0 (nic0), gpu1 uses mlx5_0 (nic0)");
  EXPECT_TRUE(mentions(shared.cost, "12.5 GB/s"));
  EXPECT_TRUE(mentions(shared.fix, "CUDA_VISIBLE_DEVICES=0,2 "));
  const Checks spread = Diagnosis(box, {.devices = "0,2"}).warnings();
  EXPECT_EQ(std::count(spread.begin(), spread.end(), "shared-nic"), 0);
}

// NVIDIA/nccl#1464
TEST(Reports, AGuestsFlattenedTree) {
  const Diagnosis guest(parse_topology(matrix(8, 8, [](int, int b) { return b < 8 ? "NV18" : "PHB"; })));
  EXPECT_EQ(guest.faults(), Checks{});
  EXPECT_EQ(guest.warnings(), Checks{"flat-pci-tree"});
  EXPECT_TRUE(mentions(guest.of("flat-pci-tree").fix, "NCCL_TOPO_FILE"));
  const auto bare_metal = [](int a, int b) { return b < 8 ? "NV18" : b - a == 8 ? "PIX" : "NODE"; };
  EXPECT_TRUE(Diagnosis(parse_topology(matrix(8, 8, bare_metal))).findings().empty());
}

// NVIDIA/nccl#749
TEST(Reports, AnInjectedFileWithAGen1X1Uplink) {
  const Topology box = nccl_box(switch_pci(0, gpu_pci(0)) + switch_pci(1, gpu_pci(1), "2.5", 1));
  for (const Topology& topology : {box, replicate(box, 3)}) {
    const Diagnosis found(topology);
    EXPECT_EQ(found.faults(), Checks{"bottleneck-line"});
    EXPECT_TRUE(mentions(found.of("bottleneck-line").message, "line 7 declares a PCIe link of only Gen1 x1"));
    EXPECT_TRUE(mentions(found.of("bottleneck-line").cost, "250 MB/s"));
  }
}

// NVIDIA/nccl#439
TEST(Reports, TwoNicsBehindOneUplink) {
  const Diagnosis shared(nccl_box(gpu_pci(0) + gpu_pci(1) + switch_pci(0, nic_pci(0) + nic_pci(1))));
  EXPECT_EQ(shared.warnings(), Checks{"shared-uplink"});
  EXPECT_EQ(shared.ids_of("shared-uplink"), "pcie0 nic0 nic1");
  EXPECT_TRUE(mentions(shared.of("shared-uplink").evidence, "(31.5 GB/s) for devices of 50 GB/s"));
  const std::string slower_ports = switch_pci(0, nic_pci(0, 100'000) + nic_pci(1, 100'000));
  EXPECT_TRUE(Diagnosis(nccl_box(gpu_pci(0) + gpu_pci(1) + slower_ports)).findings().empty());
}

// NVIDIA/k8s-device-plugin#546
TEST(Reports, APodThatGetsAnArbitraryPair) {
  const Diagnosis pod(crossed_pairs(), {.devices = "0,1"});
  EXPECT_EQ(pod.warnings(), Checks{"split-fabric"});
  EXPECT_TRUE(mentions(pod.of("split-fabric").cost, "31.5 GB/s busbw, against 331.5 GB/s busbw"));
  EXPECT_EQ(pod.of("split-fabric").fix, "CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,2");
  EXPECT_TRUE(Diagnosis(crossed_pairs(), {.devices = "1,3"}).findings().empty());
}

// NVIDIA/nccl-tests#178
TEST(Reports, ThreeGpusWhereNvlinkJoinsPairs) {
  const Finding three = Diagnosis(crossed_pairs(), {.devices = "0,2,1"}).of("split-fabric");
  EXPECT_TRUE(mentions(three.evidence, "{gpu0, gpu2}, {gpu1}"));
  EXPECT_TRUE(mentions(three.cost, "42 GB/s busbw, against 331.5 GB/s busbw within the largest group"));
}

// vllm-project/vllm#7958
TEST(Reports, PairsThatAreNotNeighbours) {
  EXPECT_TRUE(Diagnosis(crossed_pairs()).of("device-order").fix.ends_with(" CUDA_VISIBLE_DEVICES=0,2,1,3"));
  EXPECT_EQ(Diagnosis(crossed_pairs(), {.devices = "0,2,1,3"}).warnings(), Checks{"split-fabric"});
}

// NVIDIA/nccl#1340
TEST(Reports, HostsThatAlternateBetweenSwitches) {
  const Topology fabric =
      parse_topology("SwitchName=a Nodes=n[1-3]\nSwitchName=b Nodes=n[4-6]\nSwitchName=top Switches=a,b\n");
  const Diagnosis mixed(select_hosts(fabric, "n1,n4,n2,n5,n3,n6"));
  EXPECT_EQ(mixed.warnings(), Checks{"host-order"});
  EXPECT_TRUE(mentions(mixed.of("host-order").evidence, "6 of the 6 hops cross, where 2 would do"));
  EXPECT_TRUE(mixed.of("host-order").fix.starts_with("--hosts 'n1,n2,n3,n4,n5,n6';"));
  // A ring may start anywhere.
  EXPECT_TRUE(Diagnosis(select_hosts(fabric, "n3,n4,n6,n5,n1,n2")).findings().empty());
}

// noonghunna/club-3090#1098
TEST(Reports, APairUnderTwoRootComplexes) {
  const Topology box = parse_topology(matrix(4, 0, [](int a, int b) { return a / 2 == b / 2 ? "PHB" : "SYS"; }));
  const Diagnosis across(box, {.devices = "1,2"});
  EXPECT_EQ(across.warnings(), Checks{"cross-socket"});
  const std::string fix = across.of("cross-socket").fix;
  EXPECT_TRUE(fix.ends_with("DEVICES=0,1") || fix.ends_with("DEVICES=2,3")) << fix;
  EXPECT_TRUE(Diagnosis(box, {.devices = "2,3"}).findings().empty());
  EXPECT_EQ(Diagnosis(parse_topology(matrix(2, 0, [](int, int) { return "SYS"; }))).warnings(), Checks{"cross-socket"});
}

}  // namespace
}  // namespace topoplan::test
