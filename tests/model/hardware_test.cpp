#include "model/hardware.hpp"

#include <gtest/gtest.h>

#include <map>

#include "model/pci_ids.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

TEST(Hardware, KnowsGpusByTheirDriversNames) {
  struct Row {
    const char* given;
    const char* model;
    int memory_gib;
    bool nvls;
  };
  for (const Row& row : std::vector<Row>{{"NVIDIA GH200 480GB", "GH200", 96, true},
                                         {"NVIDIA GH200 120GB", "GH200", 96, true},
                                         {"NVIDIA GH200 144G HBM3e", "GH200", 144, true},
                                         {"NVIDIA H20-3e", "H20-3e", 141, true},
                                         {"NVIDIA H20", "H20", 96, true},
                                         {"NVIDIA H800 PCIe", "H800 PCIe", 80, false},
                                         {"NVIDIA H800 NVL", "H800 NVL", 94, false},
                                         {"NVIDIA A100-PCIE-40GB", "A100 PCIe", 40, false},
                                         {"NVIDIA A800 40GB Active", "A800 PCIe", 40, false},
                                         {"NVIDIA L20", "L20", 48, false},
                                         {"NVIDIA A16", "A16", 16, false},
                                         {"Tesla V100S-PCIE-32GB", "V100S", 32, false},
                                         {"NVIDIA RTX A4500", "RTX A4500", 20, false},
                                         {"Quadro RTX 6000", "Quadro RTX 6000", 24, false},
                                         {"NVIDIA GB10", "GB10", 128, false},
                                         {"Aqua Vanjaram [Instinct MI308X]", "MI308X", 192, false},
                                         {"AMD Instinct MI250X/MI250", "MI250", 64, false}}) {
    const hardware::GpuModel model = hardware::gpu_model(row.given);
    EXPECT_EQ(std::tuple(model.name, model.memory_gib, model.nvls),
              std::tuple(std::string_view(row.model), row.memory_gib, row.nvls));
  }
}

TEST(Hardware, EveryModelAndPciIdNamesAKnownModel) {
  for (const hardware::GpuModel& model : hardware::gpu_models()) {
    EXPECT_EQ(hardware::gpu_model(model.name).name, model.name);
  }
  for (const std::uint32_t vendor : {hardware::nvidia_vendor, hardware::amd_vendor}) {
    for (std::uint32_t device = 0; device <= 0xffff; ++device) {
      const std::string_view name = hardware::pci_product(vendor, device);
      EXPECT_TRUE(name.empty() || name.starts_with(hardware::gpu_model(name).name)) << name;
    }
  }
}

TEST(Hardware, ThePortsOfOneCardShareItsSlot) {
  const auto leaving = [](const char* second_address) {
    Topology box;
    box.add_node({.id = "gpu", .kind = NodeKind::cuda});
    box.add_node({.id = "cpu", .kind = NodeKind::cpu});
    box.add_node({.id = "first", .kind = NodeKind::nic, .bus_id = "0000:3b:00.0"});
    box.add_node({.id = "second", .kind = NodeKind::nic, .bus_id = second_address});
    for (const char* device : {"gpu", "first", "second"}) {
      box.add_link(device, "cpu", hardware::pcie(4));
    }
    const Topology cluster = replicate(box, 2, {.network_bandwidth = 200_Gbps});
    double total = 0;
    for (const Link& link : cluster.links()) {
      const bool is_cable = link.kind == LinkKind::network && cluster.nodes()[link.from].kind == NodeKind::nic;
      total += is_cable ? link.bandwidth.value().bytes_per_second() / 2 : 0;
    }
    return total;
  };
  EXPECT_NEAR(leaving("0000:3b:00.1"), 31.5e9, 1);
  EXPECT_NEAR(leaving("0000:5e:00.0"), 50e9, 1);
}

std::vector<int> chips_by_switch(const Topology& cluster) {
  std::map<NodeIndex, int> chips;
  for (const Link& link : cluster.links()) {
    if (link.kind == LinkKind::neuronlink) {
      ++chips[cluster.nodes()[link.to].kind == NodeKind::switch_ ? link.to : link.from];
    }
  }
  std::vector<int> counts;
  counts.reserve(chips.size());
  for (const auto& [hub, count] : chips) {
    counts.push_back(count);
  }
  return counts;
}

TEST(Hardware, Trn3HostsFillTheUltraServersOfTheirKind) {
  EXPECT_EQ(chips_by_switch(replicate(load("trn3.48xlarge"), 9)), (std::vector{64, 64, 16}));
  EXPECT_EQ(chips_by_switch(replicate(load("trn3en.24xlarge"), 37)), (std::vector{144, 4}));

  std::string listing;
  for (int chip = 0; chip < 16; ++chip) {
    listing += (chip == 0 ? "[" : ",") + (R"({"neuron_device": )" + std::to_string(chip)) +
               R"(, "connected_to": [], "nc_count": 8, "memory_size": 154618822656})";
  }
  EXPECT_EQ(chips_by_switch(replicate(parse_topology(listing + "]"), 8)), (std::vector{64, 64}));
}

}  // namespace
}  // namespace topoplan::test
