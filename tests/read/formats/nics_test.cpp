// Which NICs carry collectives, and at what rate, in hwloc's and NCCL's XML.
#include <map>

#include "read/formats/helpers.hpp"
#include "read/formats/hwloc_xml.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

/// What leaves the first of two such boxes, in Gb/s, by NIC.
std::map<std::string, double> carriers(const Topology& box) {
  const Topology pair = replicate(box, 2);
  std::map<std::string, double> rates;
  for (const Link& link : pair.links()) {
    const Node& nic = pair.nodes()[link.from];
    if (link.kind == LinkKind::network && link.status == LinkStatus::active && nic.host == "node0") {
      rates[nic.id.substr(nic.id.find('/') + 1)] += link.bandwidth.value().bytes_per_second() * 8 / 1e9;
    }
  }
  return rates;
}

std::string carrier_ids(const Topology& box) {
  std::string ids;
  for (const auto& [id, rate] : carriers(box)) {
    ids += (ids.empty() ? "" : " ") + id;
  }
  return ids;
}

Topology host_with(const std::string& devices) {
  return parse_topology(xml::machine(xml::package(0, devices), xml::package(1, "")));
}

std::string rdma_card(const std::string& address, std::string_view name, std::string_view type = "0207 [15b3:101b]") {
  return xml::card(address, type, 31.5, xml::os_device("i" + std::string(name), 2) + xml::os_device(name, 3));
}

std::string rdma_with_states(std::string_view name, std::string_view states) {
  std::string infos;
  for (std::size_t port = 0; port < states.size(); ++port) {
    infos += fmt::format(R"(<info name="Port{}State" value="{}"/>)", port + 1, states[port]);
  }
  return fmt::format(R"(<object type="OSDev" name="{}" osdev_type="3">{}</object>)", name, infos);
}

std::string ena_card() { return xml::card("0000:01:00.0", "0200 [1d0f:ec20]", 0, xml::os_device("ens5", 2)); }

TEST(HwlocNics, EnaCarriesNothingBesideEfa) {
  const Topology box =
      host_with(ena_card() + xml::card("0000:02:00.0", "0200 [1d0f:efa2]", 0, xml::os_device("rdmap2s0", 3)));
  EXPECT_EQ(count_of(box, NodeKind::nic), 2U);
  EXPECT_EQ(carriers(box), (std::map<std::string, double>{{"rdmap2s0", 200}}));
  EXPECT_EQ(carrier_ids(host_with(ena_card())), "ens5");
}

TEST(HwlocNics, EthernetServesOnlyWhereNoRdmaPortIsUp) {
  const auto with_state = [](std::string_view state) {
    return host_with(xml::card("0000:01:00.0", "0200 [8086:1521]", 1, xml::os_device("eth0", 2)) +
                     xml::card("0000:02:00.0", "0207 [15b3:101b]", 16, rdma_with_states("mlx5_0", state)));
  };
  EXPECT_EQ(carrier_ids(with_state("4")), "mlx5_0");
  EXPECT_EQ(carrier_ids(with_state("1")), "eth0");
  EXPECT_EQ(carrier_ids(with_state("2")), "eth0");
}

TEST(HwlocNics, AVirtualFunctionServesOnlyWithoutItsPhysicalOne) {
  const std::string guest = rdma_card("0000:02:00.2", "mlx5_1", "0207 [15b3:101c]");
  EXPECT_EQ(carrier_ids(host_with(rdma_card("0000:02:00.0", "mlx5_0") + guest)), "mlx5_0");
  EXPECT_EQ(carrier_ids(host_with(rdma_card("0000:03:00.0", "mlx5_0") + guest)), "mlx5_0 mlx5_1");
}

TEST(HwlocNics, AFarNicServesStorageOnceEachGpuHasItsOwn) {
  const auto with_gpus = [](int count) {
    std::string below = xml::port("0000:02:00.0", 31.5, rdma_card("0000:03:00.0", "mlx5_0"));
    for (int gpu = 0; gpu < count; ++gpu) {
      below += xml::port(fmt::format("0000:02:0{}.0", gpu + 1), 31.5,
                         xml::card(fmt::format("0000:0{}:00.0", gpu + 4), "0302 [10de:20b5]", 31.5));
    }
    return host_with(xml::port("0000:00:01.0", 31.5, xml::port("0000:01:00.0", 31.5, below)) +
                     rdma_card("0000:09:00.0", "mlx5_1"));
  };
  EXPECT_EQ(carrier_ids(with_gpus(1)), "mlx5_0");
  EXPECT_EQ(carrier_ids(with_gpus(2)), "mlx5_0 mlx5_1");
}

TEST(HwlocNics, ADeviceKeepsEachOfItsPorts) {
  const Topology box = host_with(xml::card("0000:02:00.0", "0207 [15b3:1003]", 8, rdma_with_states("mlx4_0", "14")));
  EXPECT_EQ(box.nodes()[box.index("mlx4_0")].rdma_ports, (std::vector<std::string>{"mlx4_0:1", "mlx4_0:2"}));
  EXPECT_EQ(first_link(box, "mlx4_0", "network").status, LinkStatus::inactive);
  EXPECT_EQ(carrier_ids(box), "mlx4_0");
}

TEST(HwlocCpus, KeepTheirMakeAndSlot) {
  const auto cores = [](int first, int second) {
    return fmt::format(R"(<object type="Group"><object type="NUMANode" cpuset="{:#x}"/>
<object type="Core" cpuset="{:#x}"/><object type="Core" cpuset="{:#x}"/></object>)",
                       first | second, first, second);
  };
  const Topology box = parse_topology(fmt::format(
      R"(<topology version="2.0"><object type="Machine" cpuset="0x3f"><info name="Architecture" value="x86_64"/>
<object type="Package" cpuset="0x3">{}</object><object type="Package" cpuset="0x3c">
<info name="CPUVendor" value="AuthenticAMD"/><info name="CPUFamilyNumber" value="25"/>
<info name="CPUModelNumber" value="1"/>{}{}</object></object></topology>)",
      cores(1, 2), cores(4, 16), cores(8, 32)));
  EXPECT_EQ(box.nodes().at(0).slot, "0:0-1");
  EXPECT_EQ(box.nodes().at(2).slot, "1:2-3");
  EXPECT_EQ(box.nodes().at(0).processor, Processor{.arch = "x86_64"});
  EXPECT_EQ(box.nodes().at(2).processor, (Processor{"x86_64", "AuthenticAMD", 175, 1}));
}

TEST(NcclNics, CountEachPortOnceUnderItsVerbsName) {
  const Topology box = parse_topology(R"(<system version="1"><cpu numaid="0">
<pci busid="0000:01:00.0" class="0x020700"><nic><net name="mlx5_0" speed="200000" net="0" gin="1"/>
 <net name="mlx5_0+mlx5_1" speed="400000"/><net name="mlx5_1" speed="200000"/></nic></pci>
<pci busid="0000:02:00.0" class="0x020700"><nic><net name="mlx5_2_dma" speed="800000"/></nic></pci>
<pci busid="0000:03:00.0" class="0x020700"><nic><net name="mlx5_2" speed="800000"/></nic></pci>
</cpu></system>)");
  EXPECT_EQ(box.nodes()[box.index("nic0")].rdma_ports, (std::vector<std::string>{"mlx5_0", "mlx5_1"}));
  EXPECT_EQ(box.nodes()[box.index("nic1")].rdma_ports, std::vector<std::string>{"mlx5_2"});
  EXPECT_EQ(carriers(box), (std::map<std::string, double>{{"nic0", 400}, {"nic1", 800}}));
}

class NicSamples : public SampleTest {};

TEST_F(NicSamples, AwsInstancesHaveTheirAdvertisedRates) {
  for (const auto& [file, gigabits] : std::map<std::string, double>{{"hwloc-xml/aws-p3dn.24xl.xml", 100},
                                                                    {"hwloc-xml/aws-p4d.24xl.xml", 400},
                                                                    {"hwloc-xml/aws-p5.48xl.xml", 3200},
                                                                    {"hwloc-xml/aws-p6-b200.48xl.xml", 3200},
                                                                    {"hwloc-xml/aws-g6.48xl.xml", 100},
                                                                    {"nccl-xml/aws-p4d-24xl-topo.xml", 400}}) {
    double total = 0;
    for (const auto& [id, rate] : carriers(load(path(file)))) {
      total += rate;
    }
    EXPECT_EQ(total, gigabits) << file;
  }
}

}  // namespace
}  // namespace topoplan::test
