#include "read/formats/helpers.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view dump = R"(<system version="1">
<cpu numaid="1" affinity="00000003,000000f1">
 <pci busid="0000:10:00.0" class="0x060400" link_speed="16.0 GT/s PCIe" link_width="16">
  <pci busid="0000:1A:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16 GT/s" link_width="8">
   <gpu dev="3" sm="80"><nvlink target="0000:1b:00.0" count="4" tclass="0x030200"/></gpu>
  </pci>
  <pci busid="0000:1b:00.0" class="0x030200" vendor="0x10de" device="0x20b0" link_speed="16 GT/s" link_width="16">
   <gpu dev="1" sm="80"><nvlink target="0000:1a:00.0" count="4" tclass="0x030200"/></gpu>
  </pci>
  <pci busid="0000:1c:00.0" class="0x020700" link_speed="16 GT/s" link_width="16">
   <nic><net name="mlx5_0" speed="200000"/></nic>
  </pci>
 </pci>
 <nic><net name="veth12" speed="10000"/></nic>
</cpu>
</system>
)";

std::string skeleton(int gpus, std::string_view ids) {
  std::string text = R"(<system version="1"><cpu numaid="0">)";
  for (int gpu = gpus; gpu > 0; --gpu) {
    text += "<pci class='0x030200' busid='000" + std::to_string(gpu) + ":00:00.0' " + std::string(ids) + "/>";
  }
  return text + "</cpu></system>";
}

TEST(NcclXml, KeepsAddressesWidthsAndRates) {
  const Topology box = parse_topology(dump);
  EXPECT_EQ(box.nodes()[0].id, "gpu1");
  EXPECT_EQ(box.nodes()[1].bus_id, "0000:1a:00.0");
  EXPECT_EQ(box.nodes()[1].memory, 40_GiB);
  EXPECT_EQ(box.nodes()[box.index("cpu1")].cores, "0,4-7,32-33");
  EXPECT_EQ(first_link(box, "gpu3", "pcie0").bandwidth, 15.75_GBps);
  EXPECT_EQ(first_link(box, "gpu3", "pcie0").generation, 4);
  EXPECT_EQ(first_link(box, "gpu1", "gpu3").bandwidth, 100_GBps);
  EXPECT_EQ(first_link(box, "nic0", "rail0").bandwidth, 200_Gbps);
  EXPECT_EQ(first_link(box, "nic1", "rail1").status, LinkStatus::inactive);
}

TEST(NcclXml, IsFoundInsideOtherText) {
  const std::string pasted = "$ cat topo.xml\n<!-- <system> -->\n```xml\n" + replaced(dump, "\n", "\r\n") + "```\n";
  EXPECT_EQ(parse_topology(pasted), parse_topology(dump));
}

TEST(NcclXml, TellsALinkByItsClass) {
  const std::string_view to_gpu = R"(tclass="0x030200")";
  EXPECT_EQ(first_link(parse_topology(replaced(dump, to_gpu, R"(tclass="0x068000")")), "gpu1", "nvs0").count, 4);
  EXPECT_EQ(first_link(parse_topology(replaced(dump, to_gpu, R"(tclass="0x068001")")), "gpu1", "cpu1").count, 4);
  const Topology grace = parse_topology(replaced(dump, "</gpu>", R"(<c2c bw="45000" count="10"/></gpu>)"));
  EXPECT_EQ(first_link(grace, "gpu1", "cpu1").bandwidth, 450_GBps);
}

TEST(NcclXml, MarksARateTakenFromTheArchitecture) {
  const Topology box = parse_topology(replaced(dump, "0x20b0", "0x0001"));
  EXPECT_EQ(box.nodes()[0].name, "");
  EXPECT_EQ(first_link(box, "gpu1", "gpu3").bandwidth_origin, Origin::assumed);
  EXPECT_TRUE(warns(box, "A100"));
}

TEST(NcclXml, KeepsHostsApart) {
  const std::string cpu(dump.substr(dump.find("<cpu"), dump.find("</system>") - dump.find("<cpu")));
  const Topology hosts = parse_topology("<system>" + replaced(cpu, "<cpu", "<cpu host_hash='0xa'") +
                                        replaced(cpu, "<cpu", "<cpu host_hash='0xb'") + "</system>");
  EXPECT_EQ(classify(hosts), FabricClass::cluster);
  EXPECT_EQ(first_link(hosts, "node1/gpu1", "node1/gpu3").count, 4);
}

TEST(NcclXml, CompletesASkeletonOnlyForAKnownBoard) {
  const Topology h100 = parse_topology(skeleton(8, "vendor='0x10de' device='0x2330'"));
  EXPECT_EQ(h100.nodes()[0].bus_id, "0001:00:00.0");
  EXPECT_EQ(first_link(h100, "gpu7", "nvs0").bandwidth, 450_GBps);
  EXPECT_EQ(first_link(h100, "gpu7", "nvs0").bandwidth_origin, Origin::assumed);
  EXPECT_TRUE(warns(h100, "assumed all their NVLinks"));
  EXPECT_EQ(classify(parse_topology(skeleton(8, "vendor='0x10de' device='0x2331'"))), FabricClass::pcie_only);
  EXPECT_EQ(classify(parse_topology(skeleton(8, ""))), FabricClass::pcie_only);
  EXPECT_EQ(classify(parse_topology(skeleton(8, ""), {.gpu = "V100"})), FabricClass::partial_mesh);
  EXPECT_EQ(classify(parse_topology(skeleton(8, ""), {.gpu = "MI300X"})), FabricClass::full_mesh);
  EXPECT_EQ(first_link(parse_topology(skeleton(4, ""), {.gpu = "A100"}), "gpu0", "gpu3").count, 4);
}

TEST(NcclXml, RefusesWithTheCause) {
  EXPECT_TRUE(refuses("<graphs version=\"1\"></graphs>", "NCCL_TOPO_DUMP_FILE"));
  EXPECT_TRUE(refuses(dump.substr(0, 400), "cut short"));
  EXPECT_TRUE(refuses(std::string(dump) + std::string(dump), "line 17: a second <system>"));
  EXPECT_TRUE(refuses(replaced(dump, "count=\"4\"", "count=\"four\""), "line 5: the count"));
  EXPECT_TRUE(refuses(replaced(dump, "0000:1A", "0000:1b"), "a second GPU"));
  EXPECT_TRUE(refuses(replaced(dump, "</nic>", "</net>"), "line 11: not valid XML"));
  EXPECT_TRUE(refuses(dump, "the L4 has none", {.gpu = "L4"}));
  EXPECT_TRUE(refuses(dump, "the input shows cuda", {.gpu = "MI300X"}));
}

}  // namespace
}  // namespace topoplan::test
