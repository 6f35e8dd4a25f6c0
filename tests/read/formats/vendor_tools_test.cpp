// rocm-smi, amd-smi and xpu-smi.
#include "read/formats/helpers.hpp"
#include "topoplan/presets.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view rocm = R"(==== Weight between two GPUs ====
     GPU0 GPU1 GPU2
GPU0 0 15 30
GPU1 15 0 15
GPU2 30 15 0
==== Link Type between two GPUs ====
     GPU0 GPU1 GPU2
GPU0 0 XGMI XGMI
GPU1 XGMI 0 XGMI
GPU2 XGMI XGMI 0
==== Numa Nodes ====
GPU[0] : (Topology) Numa Node: 0
GPU[1] : (Topology) Numa Node: 0
GPU[2] : (Topology) Numa Node: 3
)";

constexpr std::string_view amd_smi = R"(WEIGHT TABLE:
             0000:0a:00.0 0000:1b:00.0
0000:0a:00.0 0 15
0000:1b:00.0 15 0
LINK TYPE TABLE:
             0000:0a:00.0 0000:1b:00.0
0000:0a:00.0 SELF XGMI
0000:1b:00.0 XGMI SELF
NUMA BW TABLE:
             0000:0a:00.0 0000:1b:00.0
0000:0a:00.0 N/A 50000-200000
0000:1b:00.0 50000-200000 N/A
)";

constexpr std::string_view xpu = R"(GPU 0/0 GPU 0/1 GPU 1/0 CPU Affinity
GPU 0/0 S MDF XL8 0-7
GPU 0/1 MDF S XL* 0-7
GPU 1/0 XL8 XL* S 8-15
)";

TEST(RocmSmi, TakesWiringFromWeights) {
  const Topology box = parse_topology(rocm, {.gpu = "MI210"});
  EXPECT_EQ(classify(box), FabricClass::line);
  EXPECT_EQ(first_link(box, "gpu1", "gpu2").bandwidth, 50_GBps);
  EXPECT_EQ(first_link(box, "gpu2", "cpu3").kind, LinkKind::pcie);
  EXPECT_EQ(first_link(parse_topology(rocm), "gpu1", "gpu2").bandwidth_origin, Origin::assumed);
}

TEST(RocmSmi, JsonGivesTheSameGraph) {
  EXPECT_EQ(parse_topology(R"json(WARNING: a GPU is in a low-power state
{"card0": {"(Topology) Numa Node": "0"}, "card1": {"(Topology) Numa Node": "0"}, "card2": {"(Topology) Numa Node": "3"},
 "system": {"(Topology) Weight between DRM devices 0 and 1": "15", "(Topology) Weight between DRM devices 0 and 2": "30",
  "(Topology) Weight between DRM devices 1 and 2": "15", "(Topology) Link type between DRM devices 0 and 1": "XGMI",
  "(Topology) Link type between DRM devices 0 and 2": "XGMI", "(Topology) Link type between DRM devices 1 and 2": "XGMI"}})json"),
            parse_topology(rocm));
}

TEST(RocmSmi, RecoversTheLinkCountsOfAnMi250Board) {
  const Topology preset = builtin_topology("mi250").value();
  std::vector<std::vector<int>> weights(8, std::vector(8, 30));
  std::vector<Link> wires = preset.links();
  std::erase_if(wires, [](const Link& link) { return link.kind != LinkKind::xgmi; });
  for (const Link& wire : wires) {
    weights[wire.from][wire.to] = weights[wire.to][wire.from] = 15;
  }
  std::string text = "Weight between two GPUs";
  for (std::size_t gpu = 0; gpu < weights.size(); ++gpu) {
    text += "\nGPU" + std::to_string(gpu);
    for (const int weight : weights[gpu]) {
      text += ' ' + std::to_string(weight);
    }
  }
  const Topology box = parse_topology(text);
  for (const Link& wire : wires) {
    EXPECT_EQ(first_link(box, preset.nodes()[wire.from].id, preset.nodes()[wire.to].id).bandwidth, wire.bandwidth);
  }
}

TEST(RocmSmi, RefusesWithTheCause) {
  EXPECT_TRUE(refuses(replaced(rocm, "GPU2 30", "GPU2 45"), "line 5: GPU2 to GPU0 is 45, but line 3 has 30"));
  EXPECT_TRUE(refuses(replaced(rocm, "GPU2 30 15 0\n", ""), "line 4: the table is cut short"));
  EXPECT_TRUE(refuses(replaced(rocm, "15 0 15", "15 0"), "line 4: the row of gpu1 is cut short"));
  EXPECT_TRUE(refuses(replaced(rocm, "0 XGMI XGMI", "0 XXXX XGMI"), "partitioned"));
  EXPECT_TRUE(refuses(std::string(rocm) + replaced(rocm, "30", "45"), "for that pair"));
}

TEST(RocmSmi, PartitionsShareTheirGpusLinks) {
  std::string text = "Weight between two GPUs\n";
  for (int row = 0; row < 16; ++row) {
    text += "GPU" + std::to_string(row);
    for (int column = 0; column < 16; ++column) {
      text += row == column ? " 0" : " 15";
    }
    text += '\n';
  }
  const Topology box = parse_topology(text);
  EXPECT_EQ(count_of(box, NodeKind::switch_), 8U);
  EXPECT_EQ(first_link(box, "gpu3", "package1").bandwidth, 448_GBps);
  EXPECT_EQ(first_link(box, "package0", "package1").bandwidth, 64_GBps);
}

TEST(AmdSmi, CountsLinksAndTakesTheirRateFromXgmi) {
  const std::string xgmi =
      "LINK METRIC TABLE:\n bdf bit_rate max_bandwidth link_type 0000:0a:00.0\n"
      "GPU0 0000:0a:00.0 25 Gb/s 320 Gb/s XGMI\n";
  EXPECT_EQ(first_link(parse_topology(amd_smi), "gpu0", "gpu1").count, 4);
  const Link refined = first_link(parse_topology(std::string(amd_smi) + xgmi), "gpu0", "gpu1");
  EXPECT_EQ(refined.bandwidth, 160_GBps);
  EXPECT_EQ(refined.bandwidth_origin, Origin::reported);
  EXPECT_TRUE(refuses(xgmi, "`amd-smi topology`"));
}

TEST(AmdSmi, JsonGivesTheSameGraph) {
  EXPECT_EQ(parse_topology(R"([
{"gpu": 0, "bdf": "0000:0a:00.0", "links": [{"gpu": 1, "weight": 15, "link_type": "XGMI", "bandwidth": "50000-200000"}]},
{"gpu": 1, "bdf": "0000:1b:00.0", "links": [{"gpu": 1, "weight": 0, "link_type": "SELF", "bandwidth": "N/A"}]}])")
                .links(),
            parse_topology(amd_smi).links());
  EXPECT_EQ(parse_topology(amd_smi).nodes()[1].bus_id, "0000:1b:00.0");
}

TEST(XpuSmi, LinksOnlyDirectPairs) {
  const Topology box = parse_topology(xpu);
  EXPECT_EQ(classify(box), FabricClass::line);
  EXPECT_EQ(first_link(box, "gpu0", "gpu2").count, 2);
  EXPECT_EQ(first_link(box, "gpu1", "pcie0").kind, LinkKind::pcie);
  EXPECT_EQ(count_of(box, NodeKind::cpu), 2U);
  EXPECT_TRUE(refuses(xpu.substr(0, xpu.rfind("GPU 1/0")), "cut short"));
  EXPECT_TRUE(refuses(replaced(xpu, "MDF XL8", "MDF XL4"), "line 4: GPU 1/0 to GPU 0/0 differs"));
  EXPECT_TRUE(refuses(replaced(xpu, "S MDF", "S FOO"), "'FOO'"));
}

TEST(VendorTools, PastingChangesNothing) {
  for (const std::string_view text : {rocm, amd_smi, xpu}) {
    for (const auto& [from, to] : {std::pair{" ", ","},
                                   {" ", " | "},
                                   {"\n", "\r\n\r\n> "},
                                   {"\n", "\\n"},
                                   {"GPU", "gpu"},
                                   {"\n", "\n[rank0] "}}) {
      EXPECT_EQ(parse_topology("My machine:\n" + replaced(text, from, to)), parse_topology(text)) << to << text;
    }
  }
}

}  // namespace
}  // namespace topoplan::test
