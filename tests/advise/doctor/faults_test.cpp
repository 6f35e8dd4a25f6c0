#include "advise/doctor/helpers.hpp"
#include "support/random_fabric.hpp"
#include "topoplan/damage.hpp"

namespace topoplan::test {
namespace {

Topology edited_nodes(const Topology& topology, void (*edit)(Node&)) {
  Topology copy;
  for (Node node : topology.nodes()) {
    edit(node);
    copy.add_node(node);
  }
  for (const Link& link : topology.links()) {
    copy.add_link(link);
  }
  return copy;
}

TEST(Doctor, FindsEverySingleLinkThatIsCutOrGone) {
  for (const char* name :
       {"dgx1-v100", "dgx-h100", "gh200-quad", "mi250", "mi300x", "trn1.32xlarge", "inf2.48xlarge"}) {
    const Topology box = load(name);
    for (const Link& victim : box.links()) {
      if (victim.kind != LinkKind::nvlink && victim.kind != LinkKind::xgmi && victim.kind != LinkKind::neuronlink) {
        continue;
      }
      SCOPED_TRACE(fmt::format("{} {} {}", name, victim.from, victim.to));
      // One rank spares the bound that a cost would take.
      const RankSelection one{.devices = "0"};
      const Diagnosis gone(rewired(box, [&](const Link& link) { return !(link == victim); }), one);
      ASSERT_EQ(gone.faults(), Checks{"missing-link"});
      const std::vector<NodeIndex>& nodes = gone.of("missing-link").nodes;
      EXPECT_EQ(std::count(nodes.begin(), nodes.end(), victim.from), 1);
      EXPECT_EQ(nodes.size(), is_accelerator(box.nodes()[victim.to].kind) ? 2 : 1);
      const Damage cut{.without = {box.nodes()[victim.from].id + ':' + box.nodes()[victim.to].id}};
      EXPECT_EQ(Diagnosis(damaged(box, cut), one).faults(), Checks{"inactive-link"});
    }
  }
}

TEST(Doctor, SeesMissingLinksInAMatrixAlone) {
  const Diagnosis one(parse_topology(matrix(8, 0, [](int a, int b) { return a == 5 || b == 5 ? "NV16" : "NV18"; })));
  EXPECT_EQ(one.faults(), Checks{"missing-link"});
  EXPECT_EQ(one.of("missing-link").evidence, "gpu5 has 16, where the others have 18 NVLinks");
  EXPECT_TRUE(mentions(one.of("missing-link").cost, "11% of its links (50 GB/s of link bandwidth each way)"));
  EXPECT_EQ(Diagnosis(parse_topology(matrix(8, 0, [](int, int) { return "NV17"; }))).faults(), Checks{"missing-link"});
  const Diagnosis none(parse_topology(matrix(8, 0, [](int, int b) { return b == 7 ? "SYS" : "NV12"; })));
  EXPECT_EQ(none.ids_of("missing-link"), "gpu7");
  EXPECT_EQ(none.faults(), Checks{"missing-link"});
  EXPECT_EQ(none.warnings(), Checks{});
  const auto with_display_card = [](int, int b) { return b == 4 ? "PHB" : "NV4"; };
  EXPECT_EQ(Diagnosis(parse_topology(matrix(5, 0, with_display_card))).faults(), Checks{});
}

TEST(Doctor, NoPartOfASoundCubeMeshIsAtFault) {
  const Topology box = load("dgx1-v100");
  for (unsigned shown = 1; shown < 256; ++shown) {
    Topology container;
    for (NodeIndex gpu = 0; gpu < 8; ++gpu) {
      if ((shown >> gpu & 1U) != 0) {
        container.add_node(box.nodes()[gpu]);
      }
    }
    for (const Link& link : box.links()) {
      if (container.find(box.nodes()[link.from].id) && container.find(box.nodes()[link.to].id)) {
        container.add_link(box.nodes()[link.from].id, box.nodes()[link.to].id, link);
      }
    }
    EXPECT_FALSE(has_fault(doctor(container, {.ranks = {0}}))) << shown;
  }
}

TEST(Doctor, RefusesImpossibleCounts) {
  const Diagnosis doubled(rewired(load("dgx-h100"), [](Link& link) {
    link.count *= link.kind == LinkKind::nvlink && link.from == 2 ? 2 : 1;
    return true;
  }));
  EXPECT_EQ(doubled.ids_of("impossible-links"), "gpu2");
  const auto gpu = [](int number) {
    return pci(
        number + 1, "0x030200", "32", 16,
        fmt::format(R"(<gpu dev="{}" sm="90"><nvlink target="0000:ff:00.0" count="36" tclass="0x068000"/></gpu>)",
                    number));
  };
  EXPECT_EQ(Diagnosis(nccl_box(gpu(0) + gpu(1))).faults(), Checks{"impossible-links"});
}

TEST(Doctor, ANarrowLinkIsAFaultAndAnIdleOneIsNot) {
  const auto with_third = [](std::string_view speed, int width) {
    return Diagnosis(nccl_box(gpu_pci(0) + gpu_pci(1) + gpu_pci(2, speed, width)));
  };
  for (const char* speed : {"16", "2.5"}) {
    const Diagnosis narrow = with_third(speed, 8);
    EXPECT_EQ(narrow.faults(), Checks{"narrow-pcie"});
    EXPECT_EQ(narrow.ids_of("narrow-pcie"), "gpu2");
  }
  EXPECT_TRUE(mentions(with_third("16", 4).of("narrow-pcie").evidence, "line 7: gpu2 at 0000:12:00.0 has Gen4 x4"));
  EXPECT_EQ(with_third("2.5", 16).faults(), Checks{});
  EXPECT_EQ(with_third("2.5", 16).warnings(), Checks{"slow-pcie"});
  EXPECT_EQ(Diagnosis(nccl_box(gpu_pci(0, "16", 8) + gpu_pci(1, "16", 8))).warnings(), Checks{"narrow-pcie"});
  EXPECT_EQ(Diagnosis(nccl_box(switch_pci(0, gpu_pci(0)) + switch_pci(1, gpu_pci(1), "16", 8))).faults(),
            Checks{"narrow-pcie"});
  EXPECT_EQ(Diagnosis(nccl_box(gpu_pci(0) + nic_pci(0, 200'000, 8))).warnings(), Checks{"nic-slot"});
}

TEST(Doctor, TellsWidthFromARateAlone) {
  const auto faults_at = [](Bandwidth rate) {
    return Diagnosis(rewired(load("dgx-a100"),
                             [&](Link& link) {
                               if (link.kind == LinkKind::pcie) {
                                 link.generation.reset();
                                 link.bandwidth = link.from == 3 ? rate : link.bandwidth;
                               }
                               return true;
                             }))
        .faults();
  };
  EXPECT_EQ(faults_at(7.877_GBps), Checks{"narrow-pcie"});
  EXPECT_EQ(faults_at(8_GBps), Checks{});
  EXPECT_EQ(faults_at(4_GBps), Checks{});
}

TEST(Doctor, PeerAccessIsAFaultOnlyWhereItWastesALink) {
  const std::string refusal = "\tGPU0\tGPU1\nGPU0\tX\tCNS\nGPU1\tCNS\tX\n";
  const auto pair = [&](const char* cell) {
    return Diagnosis(parse_topology(matrix(2, 0, [&](int, int) { return cell; }) + refusal));
  };
  EXPECT_EQ(pair("NV4").faults(), Checks{"peer-access"});
  EXPECT_EQ(pair("PHB").faults(), Checks{});
  EXPECT_EQ(pair("PHB").warnings(), Checks{"peer-access"});
}

TEST(Doctor, FindsTheDeviceThatIsUnlikeItsPeers) {
  const Topology box = load("dgx-a100");
  const Diagnosis less(edited_nodes(box, [](Node& node) { node.memory = node.id == "gpu4" ? 40_GiB : node.memory; }));
  EXPECT_EQ(less.faults(), Checks{"odd-device"});
  EXPECT_EQ(less.ids_of("odd-device"), "gpu4");
  const Topology mixed = edited_nodes(box, [](Node& node) { node.name = node.id == "gpu0" ? "A100X" : node.name; });
  EXPECT_EQ(Diagnosis(mixed).warnings(), Checks{"odd-device"});
  EXPECT_TRUE(Diagnosis(mixed, {.devices = "1-7"}).findings().empty());
  const std::string list =
      "GPU 0: NVIDIA GeForce RTX 4090 (UUID: GPU-0)\nGPU 1: NVIDIA GeForce RTX 3090 (UUID: GPU-1)\n";
  const Diagnosis listed(parse_topology(list + matrix(2, 0, [](int, int) { return "PHB"; })));
  EXPECT_TRUE(mentions(listed.of("odd-device").evidence, "line 2 has NVIDIA GeForce RTX 3090"));
}

TEST(Doctor, FindsWhatWasMeasuredFarBelowItsPeersOrItsDataSheet) {
  const auto measured = [](double share_of_gpu3, double share_of_others) {
    return Diagnosis(rewired(load("dgx-h100"), [&](Link& link) {
      if (link.kind == LinkKind::nvlink) {
        link.bandwidth = 450_GBps * (link.from == 3 ? share_of_gpu3 : share_of_others);
        link.bandwidth_origin = Origin::measured;
      }
      return true;
    }));
  };
  EXPECT_TRUE(measured(0.7, 0.85).findings().empty());
  EXPECT_EQ(measured(0.4, 0.8).of("slow-link").evidence,
            "gpu3 to nvs0 was measured at 180 GB/s, where its peers have 360 GB/s");
  EXPECT_TRUE(mentions(measured(0.3, 0.3).of("slow-link").evidence, "its data sheet gives at least 450 GB/s"));
}

TEST(Doctor, FindsASlowDeadOrUncabledNic) {
  const Topology cluster = replicate(load("dgx-h100"), 4);
  const Diagnosis slow(damaged(cluster, {.slowed = {"node2/nic5:rail5=100Gb/s"}}));
  EXPECT_EQ(slow.faults(), Checks{"slow-link"});
  EXPECT_EQ(slow.ids_of("slow-link"), "node2/nic5 rail5");
  const Diagnosis dead(damaged(cluster, {.without = {"node2/nic5:rail5"}}));
  EXPECT_EQ(dead.faults(), Checks{"inactive-link"});
  EXPECT_EQ(dead.ids_of("far-nic"), "node2/gpu5");
  const Diagnosis uncabled(rewired(cluster, [&](const Link& link) {
    return link.kind != LinkKind::network || link.from != cluster.index("node2/nic5");
  }));
  EXPECT_EQ(uncabled.faults(), Checks{"missing-nic"});
  EXPECT_TRUE(mentions(uncabled.of("missing-nic").message, "node2/nic5"));
}

TEST(Doctor, FindsASlowCableInAFabricsListing) {
  const auto fabric = [](std::string_view third_rate) {
    std::string text = "Switch 36 \"S-0000000000000001\" # \"leaf\" enhanced port 0 lid 1 lmc 0\n";
    for (int host = 1; host <= 4; ++host) {
      text += fmt::format("[{0}] \"H-000000000000001{0}\"[1](1{0}) # \"n{0} mlx5_0\" lid 1{0} {1}\n", host,
                          host == 3 ? third_rate : "4xHDR");
    }
    return Diagnosis(parse_topology(text));
  };
  EXPECT_TRUE(fabric("4xHDR").findings().empty());
  EXPECT_TRUE(mentions(fabric("2xHDR").of("slow-link").evidence, "n3/mlx5_0 runs at 12.5 GB/s"));
}

TEST(Doctor, SuggestsBetterDevicesAndTheyHaveNoSuchFinding) {
  const Topology box = load("dgx1-v100");
  const std::string fix = Diagnosis(box, {.devices = "0,2"}).of("poor-choice").fix;
  const Checks after = Diagnosis(box, {.devices = fix.substr(fix.rfind('=') + 1)}).warnings();
  EXPECT_EQ(std::count(after.begin(), after.end(), "poor-choice"), 0) << fix;
}

TEST(Doctor, SaysOnceWhatIsAlikeOnEveryHost) {
  const Topology box = parse_topology(matrix(8, 0, [](int a, int) { return a == 0 ? "NV16" : "NV18"; }));
  const Diagnosis cluster(replicate(box, 128));
  ASSERT_EQ(cluster.faults(), Checks{"missing-link"});
  EXPECT_TRUE(mentions(cluster.of("missing-link").message, "node0/gpu0; the same on 127 more hosts"));
  EXPECT_EQ(cluster.of("missing-link").nodes.size(), 128);
}

TEST(Doctor, KeepsEveryNodeOfManyDifferentFaults) {
  Damage damage;
  for (int host = 0; host < 16; ++host) {
    damage.slowed.push_back(fmt::format("node{0}/gpu1:node{0}/nvs0={1}%", host, 30 + host));
  }
  const Diagnosis cluster(damaged(replicate(load("dgx-h100"), 16), damage));
  ASSERT_EQ(cluster.findings().size(), 8);
  EXPECT_TRUE(mentions(cluster.findings().back().message, "and 8 more findings of this kind"));
  EXPECT_EQ(cluster.findings().back().nodes.size(), 2 * 9);
}

TEST(Doctor, QuotesHostNamesInItsFix) {
  Topology cluster;
  for (const char* leaf : {"left", "right", "top"}) {
    cluster.add_node({.id = leaf, .kind = NodeKind::switch_});
  }
  const LinkProperties cable{.kind = LinkKind::network, .bandwidth = 100_Gbps};
  cluster.add_link("left", "top", cable);
  cluster.add_link("right", "top", cable);
  for (const char* host : {"a b", "$c", "it's", "d;"}) {
    const NodeIndex added = cluster.add_node({.id = host, .kind = NodeKind::cpu, .host = host});
    cluster.add_link(added, added % 2, cable);
  }
  EXPECT_TRUE(Diagnosis(cluster).of("host-order").fix.starts_with(R"(--hosts 'a b,it'\''s,$c,d;';)"));
}

TEST(Doctor, ExplainsEachFindingOnOddTopologies) {
  std::mt19937 random(7);
  for (int trial = 0; trial < 200; ++trial) {
    const Setting setting = random_fabric(random, {.ranks = 2 + random() % 4, .one_way = trial % 2 == 0});
    const Topology odd = rewired(setting.topology, [&](Link& link) {
      link.kind = static_cast<LinkKind>(random() % 7);
      link.generation = static_cast<int>(1 + random() % 5);
      link.bandwidth = random() % 16 == 0 ? std::nullopt : link.bandwidth;
      return random() % 8 != 0;
    });
    for (const Finding& finding : doctor(odd, {setting.ranks})) {
      EXPECT_FALSE(finding.evidence.empty() || finding.cost.empty() || finding.fix.empty() || finding.nodes.empty())
          << trial << ' ' << finding.check;
    }
  }
}

TEST(Doctor, RefusesUnknownAndRepeatedRanks) {
  EXPECT_THROW(doctor(load("ring:4"), {.ranks = {0, 9}}), Error);
  EXPECT_THROW(doctor(load("ring:4"), {.ranks = {1, 1}}), Error);
  EXPECT_TRUE(doctor(Topology()).empty());
}

}  // namespace
}  // namespace topoplan::test
