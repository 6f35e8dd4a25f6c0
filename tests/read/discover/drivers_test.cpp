// `local` on made-up machines: a folder stands in for /sys, a library for NVML and a script for neuron-ls.
#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>
#include <map>

#include "model/runtime_names.hpp"
#include "read/discover/fake_nvml.hpp"
#include "read/discover/join_hosts.hpp"
#include "read/formats/helpers.hpp"
#include "support/scratch.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/plan.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {

using namespace read::discovery;

namespace {

namespace fs = std::filesystem;

class Drivers : public testing::Test {
 protected:
  void SetUp() override {
    for (const char* name :
         {"CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES"}) {
      set(name, nullptr);
    }
    set("HWLOC_FSROOT", root_.path("").c_str());
    set("HWLOC_COMPONENTS", "linux,stop");
    write("proc/cpuinfo", "");
    write("sys/devices/system/cpu/online", "0-1\n");
    for (int cpu = 0; cpu < 2; ++cpu) {
      const std::string mask = fmt::format("{}\n", 1 << cpu);
      for (const char* file : {"core_siblings", "thread_siblings", "package_cpus", "core_cpus"}) {
        write(fmt::format("sys/devices/system/cpu/cpu{}/topology/{}", cpu, file), mask);
      }
      write(fmt::format("sys/devices/system/node/node{}/cpumap", cpu), mask);
    }
  }

  void TearDown() override {
    EXPECT_EQ(fake_nvml().users, 0);
    fake_nvml() = {};
    for (const auto& [name, value] : saved_) {
      static_cast<void>(value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str()));
    }
  }

  void set(const char* name, const char* value) {
    const char* old = std::getenv(name);
    saved_.emplace(name, old == nullptr ? std::nullopt : std::optional<std::string>(old));
    static_cast<void>(value == nullptr ? unsetenv(name) : setenv(name, value, 1));
  }

  std::string write(const std::string& name, std::string_view text) {
    fs::create_directories(fs::path(root_.path(name)).parent_path());
    return root_.write(name, text);
  }

  void add_pci(unsigned bus, unsigned vendor, unsigned device_class, int cpu) {
    const std::string folder = fmt::format("sys/bus/pci/devices/0000:{:02x}:00.0/", bus);
    write(folder + "vendor", fmt::format("{:#x}\n", vendor));
    write(folder + "class", fmt::format("{:#x}\n", device_class));
    write(folder + "local_cpus", fmt::format("{}\n", 1 << cpu));
  }

  /// On buses 1, 2, ..., with every link to an NVSwitch.
  static void switched(unsigned count, const std::string& name) {
    for (unsigned bus = 1; bus <= count; ++bus) {
      fake_nvml().gpus.push_back({name, bus, std::vector(18, FakeLink{.type = read::nvml::remote_switch})});
    }
  }

  static void bridged_pair_and_one() {
    const std::string name = "NVIDIA A100 80GB PCIe";
    fake_nvml().gpus = {{name, 1, std::vector(12, FakeLink{.bus = 2})},
                        {name, 2, std::vector(12, FakeLink{.bus = 1})},
                        {name, 3, std::vector(12, FakeLink{.state = 0})}};
  }

  static std::string ranks() {
    const Topology box = load("local");
    std::string ids;
    for (const NodeIndex rank : box.default_ranks()) {
      ids += fmt::format("{}={} ", box.nodes()[rank].ordinal.value(), box.nodes()[rank].id);
    }
    return ids;
  }

 private:
  Scratch root_;
  std::map<std::string, std::optional<std::string>> saved_;
};

TEST_F(Drivers, AGpuWithoutItsDriverIsLeftOut) {
  add_pci(1, 0x10de, 0x030200, 0);
  const Topology box = load("local");
  EXPECT_EQ(count_of(box, NodeKind::cuda), 0);
  EXPECT_EQ(box.nodes()[box.index("cpu1")].cores, "1");
  EXPECT_TRUE(warns(box, "Driver Not Loaded"));
  EXPECT_TRUE(warns(box, "no accelerator"));
}

TEST_F(Drivers, FindsAnNvswitchAndEachGpusPlace) {
  switched(4, "NVIDIA H100 80GB HBM3");
  add_pci(1, 0x10de, 0x030200, 0);
  add_pci(4, 0x10de, 0x030200, 1);
  add_pci(9, 0x10de, 0x030200, 1);  // Another container's.
  fake_nvml().gpus[1].links[5].state = 0;
  fake_nvml().gpus[2].links[5].state = read::nvml::link_asleep;
  fake_nvml().gpus[3].lanes = 8;
  const Topology box = load("local");
  EXPECT_EQ(count_of(box, NodeKind::cuda), 4);
  EXPECT_EQ(classify(box), FabricClass::switched);
  EXPECT_EQ(link_between(box, "gpu1", "nvs0").value().bandwidth, 425_GBps);
  EXPECT_EQ(link_between(box, "gpu2", "nvs0").value().bandwidth, 450_GBps);
  EXPECT_EQ(link_between(box, "gpu0", "cpu0").value().bandwidth, 31.5_GBps);
  EXPECT_EQ(link_between(box, "gpu3", "cpu1").value().bandwidth, 15.75_GBps);
  EXPECT_EQ(box.nodes()[3].bus_id, "0000:04:00.0");
  EXPECT_EQ(box.nodes()[3].memory, 16_GiB);
  EXPECT_TRUE(warns(box, "gpu1 has inactive NVLinks: 5"));
  EXPECT_TRUE(warns(box, "gpu3 runs on 8 of its 16"));
  EXPECT_EQ(parse_topology(to_json(box)), box);
  EXPECT_EQ(plan(box, {.size = 1_MiB}).rank_count, 4);
}

TEST_F(Drivers, PeerAccessIsNotNvlink) {
  for (const bool old : {false, true}) {
    bridged_pair_and_one();
    fake_nvml().old_driver = old;
    const Topology box = load("local");
    EXPECT_EQ(nvlink_between(box, "gpu0", "gpu1").value().count, 12);
    EXPECT_FALSE(nvlink_between(box, "gpu0", "gpu2"));
  }
  fake_nvml().gpus[1].peer_access = false;
  const Topology box = load("local");
  EXPECT_EQ(nvlink_between(box, "gpu0", "gpu1").value().status, LinkStatus::unsupported);
  EXPECT_TRUE(warns(box, "gpu0-gpu1, gpu1-gpu2"));
}

TEST_F(Drivers, AHiddenPeerIsNoSwitch) {
  bridged_pair_and_one();
  fake_nvml().old_driver = true;
  set("CUDA_VISIBLE_DEVICES", "0,2");
  EXPECT_EQ(classify(load("local")), FabricClass::pcie_only);
}

TEST_F(Drivers, AnUnknownModelTakesItsLinksVersion) {
  switched(2, "NVIDIA X1");
  fake_nvml().gpus[0].nvlink_version = 7;
  const Topology box = load("local");
  EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().generation, 5);
  EXPECT_EQ(link_between(box, "gpu1", "nvs0").value().bandwidth_origin, Origin::assumed);
}

TEST_F(Drivers, TakesEveryLinkAtItsRealSpeed) {
  switched(3, "NVIDIA H100 80GB HBM3");
  for (FakeGpu& gpu : fake_nvml().gpus) {
    gpu.links.assign(18, {.type = read::nvml::remote_switch, .megabytes = 26'562});
  }
  fake_nvml().gpus[1].links[4].megabytes = 12'500;
  fake_nvml().gpus[2].links.insert(fake_nvml().gpus[2].links.begin(), 6, {.type = FakeLink::no_port});
  const Topology box = load("local");
  EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().bandwidth, 450_GBps);
  EXPECT_EQ(link_between(box, "gpu1", "nvs0").value().bandwidth, 437.5_GBps);
  EXPECT_EQ(link_between(box, "gpu1", "nvs0").value().bandwidth_origin, Origin::reported);
  EXPECT_EQ(link_between(box, "gpu2", "nvs0").value().count, 18);
}

TEST_F(Drivers, KnowsNvlink6) {
  fake_nvml().gpus = {{"NVIDIA X2", 1, std::vector(36, FakeLink{.type = read::nvml::remote_switch}), 8}};
  const Topology box = load("local");
  EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().generation, 6);
  EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().bandwidth, 1800_GBps);
  EXPECT_EQ(parse_topology(to_json(box)), box);
}

TEST_F(Drivers, PortsThatAModelNeverUsesAreNotDead) {
  switched(2, "NVIDIA H800");
  for (FakeGpu& gpu : fake_nvml().gpus) {
    std::fill(gpu.links.begin() + 8, gpu.links.end(), FakeLink{.state = 0});
  }
  EXPECT_FALSE(warns(load("local"), "inactive"));
}

TEST_F(Drivers, TellsOfAFabricThatIsNotRegisteredOrIsDegraded) {
  switched(4, "NVIDIA H100 80GB HBM3");
  std::vector<FakeGpu>& gpus = fake_nvml().gpus;
  // Each part says "false" or "correct".
  constexpr unsigned healthy = 0b001'00'01'01'0001'10'10'10'10;
  for (FakeGpu& gpu : gpus) {
    gpu.health = healthy;
  }
  EXPECT_FALSE(warns(load("local"), "the NVLink fabric"));

  gpus[0].fabric_state = gpus[1].fabric_state = read::nvml::fabric_in_progress;
  gpus[2].fabric_status = read::nvml::invalid_argument;
  gpus[3].health = healthy ^ 0b11U;
  EXPECT_TRUE(warns(load("local"), "the NVLink fabric is degraded: gpu3: its bandwidth is reduced"));
  for (const bool old : {false, true}) {
    fake_nvml().old_driver = old;
    EXPECT_TRUE(warns(load("local"), "the NVLink fabric is not ready: gpu0, gpu1: registration"));
    EXPECT_TRUE(warns(load("local"), "the NVLink fabric is not ready: gpu2: registration failed"));
  }
}

TEST_F(Drivers, MigTakesAGpusNvlinksAway) {
  bridged_pair_and_one();
  fake_nvml().gpus[1].mig = true;
  const Topology box = load("local");
  EXPECT_EQ(nvlink_between(box, "gpu0", "gpu1").value().status, LinkStatus::unsupported);
  EXPECT_TRUE(warns(box, "MIG is on: gpu1"));
  set("CUDA_VISIBLE_DEVICES", "MIG-1234");
  EXPECT_TRUE(warns(load("local"), "MIG is on: gpu1"));
}

TEST_F(Drivers, FollowsCudaVisibleDevices) {
  switched(3, "NVIDIA H200");
  for (const auto& [value, expected] : {std::pair{"2,0", "0=gpu2 1=gpu0 "},
                                        {"1,-1,0", "0=gpu1 "},
                                        {"GPU-03ab,1,7", "0=gpu2 1=gpu1 "},
                                        {"GPU-0", "0=cpu0 1=cpu1 "},
                                        {"1,1", "0=cpu0 1=cpu1 "},
                                        {"", "0=cpu0 1=cpu1 "}}) {
    set("CUDA_VISIBLE_DEVICES", value);
    EXPECT_EQ(ranks(), expected) << value;
  }
}

TEST_F(Drivers, WhatIsWrittenUnderAMaskNamesTheSameGpus) {
  switched(8, "NVIDIA H200");
  set("CUDA_VISIBLE_DEVICES", "4,5,7,6");
  const Topology box = parse_topology(to_json(load("local")));
  std::vector<int> numbers;
  for (const NodeIndex rank : box.default_ranks()) {
    numbers.push_back(visibility_number(box.nodes()[rank]).value());
  }
  EXPECT_EQ(numbers, (std::vector{4, 5, 7, 6}));
}

TEST_F(Drivers, ExportsKeepToTheGpusOfTheMask) {
  switched(4, "NVIDIA H200");
  EXPECT_EQ(nccl_environment(load("local")).text.find("VISIBLE"), std::string::npos);
  for (const std::string mask : {"0,1", "3,2"}) {
    set("CUDA_VISIBLE_DEVICES", mask.c_str());
    EXPECT_NE(nccl_environment(load("local")).text.find("CUDA_VISIBLE_DEVICES='" + mask + "'"), std::string::npos);
  }
  const Topology box = load("local");
  const Topology file = parse_topology(nccl_topology(box).text);
  for (const char* gpu : {"gpu2", "gpu3"}) {
    EXPECT_EQ(file.nodes()[file.index(gpu)].bus_id, box.nodes()[box.index(gpu)].bus_id);
  }
}

TEST_F(Drivers, CudasOrderIsNotNvmls) {
  fake_nvml().gpus = {{"Tesla T4", 2}, {"NVIDIA L40S", 3}, {"Tesla T4", 1}, {.name = "Tesla T4", .lost = true}};
  EXPECT_EQ(ranks(), "0=gpu1 1=gpu2 2=gpu0 ");
  EXPECT_TRUE(warns(load("local"), "gpu3 is left out"));
  set("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
  set("CUDA_VISIBLE_DEVICES", "0,2");
  EXPECT_EQ(ranks(), "0=gpu2 1=gpu1 ");
}

TEST_F(Drivers, HostsShareNvlinkOnlyWithinACliqueOfACluster) {
  std::vector<HostTopology> hosts;
  for (const auto& [cluster, clique] : {std::pair{1, 7}, {1, 7}, {1, 8}, {2, 7}, {0, 0}, {0, 0}}) {
    fake_nvml() = {};
    switched(1, "NVIDIA GB200");
    fake_nvml().gpus[0].cluster = static_cast<unsigned char>(cluster);
    fake_nvml().gpus[0].clique = clique;
    hosts.push_back({fmt::format("n{}", hosts.size()), load("local")});
  }
  const Topology cluster = join_hosts(hosts);
  EXPECT_EQ(nvlink_between(cluster, "n0/gpu0", "n1/gpu0").value().bandwidth, 900_GBps);
  EXPECT_FALSE(nvlink_between(cluster, "n0/gpu0", "n2/gpu0"));
  EXPECT_FALSE(nvlink_between(cluster, "n0/gpu0", "n3/gpu0"));
  EXPECT_FALSE(nvlink_between(cluster, "n4/gpu0", "n5/gpu0"));
}

TEST_F(Drivers, ReadsAmdsWiredPairsFromSysfs) {
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  write(nodes + "0/properties", "cpu_cores_count 2\nsimd_count 0\n");
  for (int node = 1; node <= 3; ++node) {
    write(fmt::format("{}{}/properties", nodes, node),
          fmt::format("simd_count 440\ndevice_id {}\nlocation_id {}\ndomain 0\n", 0x7408, node << 8));
    for (int peer = 0; peer <= 3; ++peer) {
      const int hops = std::abs(peer - node);
      write(fmt::format("{}{}/io_links/{}/properties", nodes, node, peer),
            fmt::format("type 11\nnode_to {}\nweight {}\nmax_bandwidth {}\n", peer, 15 * hops,
                        node + peer == 3 ? 200'000 : 0));
    }
  }
  add_pci(3, 0x1002, 0x038000, 1);
  const Topology box = load("local");
  EXPECT_EQ(box.nodes()[0].name, "MI250X");
  EXPECT_EQ(link_between(box, "gpu0", "gpu1").value().bandwidth, 200_GBps);
  EXPECT_EQ(link_between(box, "gpu1", "gpu2").value().bandwidth_origin, Origin::assumed);
  EXPECT_FALSE(link_between(box, "gpu0", "gpu2"));
  EXPECT_TRUE(link_between(box, "gpu2", "cpu1"));
  set("ROCR_VISIBLE_DEVICES", "2,1");
  set("HIP_VISIBLE_DEVICES", "1");
  EXPECT_EQ(ranks(), "0=gpu1 ");
  EXPECT_EQ(visibility_number(load("local").nodes()[0]), 1);
}

TEST_F(Drivers, AmdsPartitionsGetTheModelsRateAndCpusTheirXgmi) {
  const std::string nodes = "sys/class/kfd/kfd/topology/nodes/";
  write(nodes + "0/properties", "cpu_cores_count 1\nsimd_count 0\n");
  // Two MI300As in two partitions each.
  for (int node = 1; node <= 4; ++node) {
    write(fmt::format("{}{}/properties", nodes, node),
          fmt::format("simd_count 152\ndevice_id {}\nlocation_id {}\n", 0x74a0, (node + 1) / 2 * 256 + node % 2));
    for (int peer = 0; peer <= 4; ++peer) {
      const bool near = peer == 0 || (peer + 1) / 2 == (node + 1) / 2;
      write(
          fmt::format("{}{}/io_links/{}/properties", nodes, node, peer),
          fmt::format("type 11\nnode_to {}\nweight {}\nmax_bandwidth {}\n", peer, near ? 13 : 41, near ? 819'200 : 0));
    }
  }
  const Topology box = load("local");
  EXPECT_EQ(link_between(box, "gpu0", "gpu1").value().bandwidth, 64_GBps);
  const auto to_cpu = [&](const Link& link) {
    return link.kind == LinkKind::xgmi && link.to == box.index("cpu0") && link.bandwidth == Bandwidth(819.2e9);
  };
  EXPECT_EQ(std::count_if(box.links().begin(), box.links().end(), to_cpu), 2);
}

TEST_F(Drivers, AsksNeuronLs) {
  const std::string script = write("bin/neuron-ls", R"(#!/bin/sh
echo '[
{"neuron_device": 0, "bdf": "0000:01:00.0", "connected_to": [1], "nc_count": 2, "memory_size": 34359738368},
{"neuron_device": 1, "bdf": "02:00.0", "connected_to": [0], "nc_count": 2, "memory_size": 34359738368}]'
)");
  fs::permissions(script, fs::perms::owner_all);
  set("PATH", (fs::path(script).parent_path().string() + ":/usr/bin:/bin").c_str());
  add_pci(2, 0x1d0f, 0x088000, 1);
  write("sys/bus/pci/devices/0000:02:00.0/device", "0x7264\n");
  const Topology box = load("local");
  ASSERT_EQ(count_of(box, NodeKind::neuron), 2);
  EXPECT_EQ(link_between(box, 0, 1).value().kind, LinkKind::neuronlink);
  EXPECT_TRUE(link_between(box, 1, "cpu1"));
}

}  // namespace
}  // namespace topoplan::test
