// What is missing from a machine, and so in no listing of it.
#include "advise/doctor/helpers.hpp"
#include "model/symptoms.hpp"

namespace topoplan::test {
namespace {

std::string gpu_list(int count, std::string_view model) {
  std::string text;
  for (int gpu = 0; gpu < count; ++gpu) {
    text += fmt::format("GPU {0}: {1} (UUID: GPU-{0})\n", gpu, model);
  }
  return text;
}

Diagnosis uniform(int gpus, std::string_view model, const char* cell) {
  return Diagnosis(
      parse_topology((model.empty() ? "" : gpu_list(gpus, model)) + matrix(gpus, 0, [&](int, int) { return cell; })));
}

TEST(Gaps, ModulesWithoutNvlinkAreAFaultAndCardsAreNot) {
  const Diagnosis h100(uniform(8, "NVIDIA H100 80GB HBM3", "NODE"));
  EXPECT_EQ(h100.faults(), Checks{"missing-link"});
  EXPECT_EQ(h100.of("missing-link").nodes.size(), 8U);
  EXPECT_TRUE(mentions(h100.of("missing-link").evidence, "0 of 18 NVLinks"));
  EXPECT_EQ(uniform(2, "NVIDIA A100-SXM4-80GB", "SYS").faults(), Checks{"missing-link"});
  EXPECT_EQ(uniform(8, "Tesla V100-SXM2-32GB", "NODE").faults(), Checks{"missing-link"});
  // Two GPUs of a cube mesh need not be neighbours.
  EXPECT_EQ(uniform(2, "Tesla V100-SXM2-32GB", "SYS").faults(), Checks{});
  for (const char* card : {"NVIDIA H100 PCIe", "NVIDIA A100-PCIE-40GB", "NVIDIA H200 NVL", "NVIDIA RTX A6000", ""}) {
    EXPECT_EQ(uniform(8, card, "NODE").faults(), Checks{}) << card;
  }
  EXPECT_EQ(Diagnosis(rewired(load("mi300x"), [](const Link& link) { return link.kind != LinkKind::xgmi; })).faults(),
            Checks{"missing-link"});
}

TEST(Gaps, RowsThatDifferByDirectionShowLostLinks) {
  const Diagnosis found(
      parse_topology("GPU0 X NV18 NV18 NV18\nGPU1 NV18 X NV18 NV18\n"
                     "GPU2 NV14 NV14 X NV14\nGPU3 NV18 NV18 NV18 X\n"));
  EXPECT_EQ(found.faults(), Checks{"missing-link"});
  EXPECT_EQ(found.of("missing-link").evidence, "gpu2 has 14, where the others have 18 NVLinks");
}

TEST(Gaps, ACardWithoutAPartnerNeedsNoBridge) {
  std::string status =
      "GPU 0: NVIDIA RTX A6000 (UUID: GPU-0)\n"
      "NVML: Unable to retrieve NVLink information as all links are inActive\n";
  for (const int gpu : {1, 2}) {
    status += fmt::format("GPU {0}: NVIDIA RTX A6000 (UUID: GPU-{0})\n", gpu);
    for (int link = 0; link < 4; ++link) {
      status += fmt::format("\t Link {}: 14.062 GB/s\n", link);
    }
  }
  const Diagnosis three(parse_topology(matrix(3, 0, [](int a, int) { return a == 1 ? "NV4" : "PHB"; }) + status));
  EXPECT_EQ(three.faults(), Checks{});
  EXPECT_FALSE(mentions(three.of("missing-link").fix, "serviced"));
}

TEST(Gaps, ABoardThatIsShortOfGpusIsAWarning) {
  EXPECT_EQ(uniform(7, "NVIDIA H200", "NV18").of("missing-gpu").message,
            "there are 7 GPUs on an NVSwitch, which is one short of a board of 8");
  EXPECT_EQ(uniform(6, "", "NV12").warnings(), Checks{"missing-gpu"});
  EXPECT_EQ(uniform(15, "Tesla V100-SXM3-32GB", "NV6").warnings(), Checks{"missing-gpu"});
  EXPECT_EQ(uniform(3, "NVIDIA GB200", "NV18").warnings(), Checks{"missing-gpu"});
  EXPECT_EQ(uniform(3, "NVIDIA A100-SXM4-40GB", "NV4").warnings(), Checks{"missing-gpu"});
  for (const int gpus : {2, 4, 8}) {
    EXPECT_TRUE(uniform(gpus, "NVIDIA H200", "NV18").findings().empty()) << gpus;
  }
}

TEST(Gaps, AnOddBridgeOfUnnamedCardsMayHaveLostALink) {
  const Diagnosis unnamed = uniform(2, "", "NV3");
  EXPECT_EQ(unnamed.warnings(), Checks{"missing-link"});
  EXPECT_TRUE(mentions(unnamed.of("missing-link").message, "RTX 3090 bridge with 1 of 4 NVLinks down"));
  EXPECT_EQ(uniform(2, "NVIDIA GeForce RTX 3090", "NV3").faults(), Checks{"missing-link"});
  EXPECT_TRUE(uniform(2, "", "NV4").findings().empty());
}

/// Eight GPUs in groups of `sharing` to a switch. `owners` gives the GPU beside each NIC, and `numbers` its name.
Diagnosis with_nics(const std::vector<int>& owners, const std::vector<int>& numbers, int sharing = 1) {
  const auto group = [&](int device) { return (device < 8 ? device : owners.at(device - 8)) / sharing; };
  std::string text = matrix(8, static_cast<int>(owners.size()), [&](int a, int b) {
    return b < 8 ? "NV18" : group(a) == group(b) ? "PXB" : "NODE";
  });
  text += "\nNIC Legend:\n\n";
  for (std::size_t nic = 0; nic < numbers.size(); ++nic) {
    text += fmt::format("  NIC{}: mlx5_{}\n", nic, numbers[nic]);
  }
  return Diagnosis(parse_topology(text));
}

TEST(Gaps, ALostNicShowsInThePatternOfTheOthers) {
  const std::vector<int> without_third = {0, 1, 3, 4, 5, 6, 7};
  const Diagnosis skipped = with_nics(without_third, without_third);
  EXPECT_EQ(skipped.faults(), Checks{"missing-nic"});
  EXPECT_EQ(skipped.warnings(), Checks{});
  EXPECT_EQ(skipped.of("missing-nic").message, "mlx5_2 is missing beside gpu2");
  EXPECT_EQ(with_nics(without_third, {0, 1, 2, 3, 4, 5, 6}).of("missing-nic").message, "1 NIC is missing beside gpu2");
  EXPECT_EQ(with_nics(without_third, without_third, 2).ids_of("missing-nic"), "gpu2 gpu3");
  // Designs: a NIC for two GPUs, storage NICs on some switches, and names that a container's choice leaves gaps in.
  EXPECT_EQ(with_nics({0, 2, 4, 6}, {0, 1, 2, 3}, 2).faults(), Checks{});
  EXPECT_EQ(with_nics({0, 0, 1, 2, 3, 4, 4, 5, 6, 7}, {}).faults(), Checks{});
  EXPECT_EQ(with_nics({0, 1, 2, 3, 4, 5, 6, 7}, {0, 3, 4, 5, 6, 9, 10, 11}).faults(), Checks{});
}

TEST(Gaps, ANicIsCalledWhatItsHostCallsIt) {
  EXPECT_TRUE(mentions(with_nics({0, 4}, {2, 7}).of("far-nic").evidence, "mlx5_7 (nic1)"));
}

TEST(Gaps, ANicForStorageIsNoFinding) {
  const Topology cluster = replicate(load("dgx-h100"), 2);
  Topology more = cluster;
  const NodeIndex nic = more.add_node({.id = "node0/eth0", .kind = NodeKind::nic, .host = "node0"});
  more.add_link(nic, more.index("spine"), {.kind = LinkKind::network, .status = LinkStatus::unsupported});
  const Diagnosis found(more);
  EXPECT_EQ(found.faults(), Checks{});
  EXPECT_EQ(std::ranges::count(found.warnings(), "peer-access"), 0);
}

TEST(Gaps, AssumedNicsAreNoFinding) {
  const Topology box = parse_topology(matrix(8, 0, [](int, int) { return "NV18"; }));
  EXPECT_TRUE(Diagnosis(replicate(box, 2)).findings().empty());
}

TEST(Gaps, WhatTheDriverReportsIsAFault) {
  const auto after = [](Symptom symptom, const RankSelection& ranks = {}) {
    Topology box = load("dgx-h100");
    box.warn(fmt::format("{}: gpu1, gpu4: in its own words", lead_of(symptom)));
    return Diagnosis(box, ranks);
  };
  EXPECT_EQ(after(Symptom::fabric_not_ready).faults(), Checks{"nvlink-fabric"});
  EXPECT_EQ(after(Symptom::fabric_degraded).ids_of("nvlink-fabric"), "gpu1 gpu4");
  EXPECT_EQ(after(Symptom::gpu_lost).faults(), Checks{"missing-gpu"});
  EXPECT_EQ(after(Symptom::mig_enabled).faults(), Checks{"mig"});
  EXPECT_EQ(after(Symptom::mig_enabled, {.devices = "1"}).faults(), Checks{});
}

TEST(Gaps, LinksThatAFileCannotShowAreNotJudged) {
  const Diagnosis skeleton(parse_topology("<system version=\"1\"><cpu numaid=\"0\">" + pci(1, "0x030200", "32", 16) +
                                              pci(2, "0x030200", "32", 16) + "</cpu></system>",
                                          {.gpu = "H100"}));
  EXPECT_EQ(skeleton.faults(), Checks{});
  EXPECT_EQ(skeleton.warnings(), Checks{"links-unseen"});
}

}  // namespace
}  // namespace topoplan::test
