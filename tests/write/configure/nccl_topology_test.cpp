#include <gtest/gtest.h>

#include <filesystem>

#include "read/formats/helpers.hpp"
#include "support/run.hpp"
#include "support/samples.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/configure.hpp"
#include "topoplan/query.hpp"
#include "write/configure/strict_xml.hpp"

namespace topoplan::test {
namespace {

/// The links and the rate on the way from each GPU to each GPU, and then to the NICs and CPUs in order of those
/// figures.
std::vector<std::pair<std::size_t, double>> routes_from_gpus(const Topology& topology) {
  std::vector<std::pair<std::size_t, double>> routes;
  for (const NodeIndex gpu : topology.default_ranks()) {
    for (const NodeKind kind : {NodeKind::cuda, NodeKind::nic, NodeKind::cpu}) {
      const auto start = static_cast<std::ptrdiff_t>(routes.size());
      for (const NodeIndex end : devices_of(topology, kind)) {
        if (end != gpu) {
          const Connection route = connection(topology, gpu, end).value();
          routes.emplace_back(route.route.size(), route.bandwidth.value().bytes_per_second());
        }
      }
      if (kind != NodeKind::cuda) {
        std::sort(routes.begin() + start, routes.end());
      }
    }
  }
  return routes;
}

/// Drivers report NVLink's line rate, which the file has no place for.
void expect_same_routes(const Topology& original, const Topology& copy) {
  EXPECT_EQ(classify(original), classify(copy));
  const auto expected = routes_from_gpus(original);
  const auto found = routes_from_gpus(copy);
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t route = 0; route < found.size(); ++route) {
    ASSERT_EQ(found[route].first, expected[route].first) << route;
    ASSERT_NEAR(found[route].second, expected[route].second, 0.07 * expected[route].second) << route;
  }
}

std::string refusal_of(const Topology& topology) {
  try {
    nccl_topology(topology);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(StrictXml, ObjectsToWhatNcclCannotRead) {
  const std::string good =
      R"(<system version="1"> <cpu numaid="0" arch="arm64"><pci busid="a" class="0x02"/></cpu></system>)";
  EXPECT_EQ(nccl_objection(good), "");
  for (const std::string& bad :
       {"<?xml version=\"1.0\"?>" + good, replaced(good, "> <", ">\t<"), replaced(good, "\"/>", "\" />"),
        replaced(good, "\"1\"", "\"2\""), replaced(good, "\"a\"", '"' + std::string(255, 'a') + '"'),
        replaced(good, "class", "kind"), replaced(good, "arm64", "x86_64"), replaced(good, "</cpu>", "text</cpu>"),
        replaced(good, "</system>", "")}) {
    EXPECT_NE(nccl_objection(bad), "") << bad;
  }
}

TEST(NcclTopology, PresetsReadBackLinkForLink) {
  for (const std::string name : {"dgx1-v100", "dgx2", "dgx-a100", "dgx-h100", "dgx-h200", "dgx-b200", "gb200-nvl72",
                                 "gh200-quad", "mi250", "mi300x"}) {
    SCOPED_TRACE(name);
    const Topology original = load(name);
    const Configuration file = nccl_topology(original);
    EXPECT_EQ(nccl_objection(file.text), name.starts_with("mi") ? "wrong version" : "");
    EXPECT_TRUE(mentions(file.warnings.at(0), "made up the PCI addresses"));
    const Topology copy = parse_topology(file.text);
    ASSERT_EQ(copy.nodes().size(), original.nodes().size());
    ASSERT_EQ(copy.links().size(), original.links().size());
    for (const Node& node : original.nodes()) {
      const Node& twin = copy.nodes()[copy.index(node.id)];
      EXPECT_EQ(std::tie(twin.kind, twin.name, twin.memory, twin.aggregates),
                std::tie(node.kind, node.name, node.memory, node.aggregates));
    }
    for (const Link& link : original.links()) {
      const auto twin = link_between(copy, original.nodes()[link.from].id, original.nodes()[link.to].id);
      ASSERT_TRUE(twin);
      EXPECT_EQ(std::tie(twin.value().kind, twin.value().bandwidth), std::tie(link.kind, link.bandwidth));
    }
  }
}

TEST(NcclTopology, CapturesReadBackWithTheSameRoutes) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  int checked = 0;
  for (const std::string folder : {"nvidia-smi", "hwloc-xml", "nccl-xml", "amd"}) {
    for (const auto& entry : std::filesystem::directory_iterator(TOPOPLAN_SHARED_DIR "/data/topologies/" + folder)) {
      SCOPED_TRACE(entry.path());
      Topology original;
      try {
        // AMD's tools give addresses but may give no model, and a rate that is only assumed is not written.
        original = load(entry.path().string(), {.pcie_generation = folder == "amd" ? std::optional(4) : std::nullopt});
      } catch (const Error&) {
        continue;
      }
      if (std::max(count_of(original, NodeKind::cuda), count_of(original, NodeKind::rocm)) !=
              original.default_ranks().size() ||
          classify(original) == FabricClass::cluster) {
        continue;
      }
      if (const std::string refusal = refusal_of(original); refusal != "accepted") {
        ADD_FAILURE() << refusal;
        continue;
      }
      const std::string text = nccl_topology(original).text;
      if (count_of(original, NodeKind::rocm) == 0) {
        EXPECT_EQ(nccl_objection(text), "");
      }
      expect_same_routes(original, parse_topology(text));
      ++checked;
    }
  }
  EXPECT_GT(checked, 30);
}

Topology two_gpu_box(const std::string& nic_name) {
  Topology box;
  box.add_node({.id = "a", .kind = NodeKind::cuda, .name = "A100", .bus_id = "0000:3b:00.0"});
  box.add_node({.id = "b", .kind = NodeKind::cuda, .name = "A100", .bus_id = "0000:3c:00.0"});
  box.add_node({.id = "nic", .kind = NodeKind::nic, .name = nic_name, .bus_id = "0000:5e:00.1"});
  box.add_node({.id = "cpu",
                .kind = NodeKind::cpu,
                .ordinal = 1,
                .cores = "0-7,33",
                .processor = Processor{"x86_64", "AuthenticAMD", 23, 49}});
  for (const char* device : {"a", "b", "nic"}) {
    box.add_link(device, "cpu", {.kind = LinkKind::pcie, .bandwidth = 15.75_GBps, .generation = 4});
  }
  return box;
}

TEST(NcclTopology, KeepsRealAddressesAndAwkwardNames) {
  const std::string name = "a\"/><b>&'-->";
  Topology box = two_gpu_box(name);
  box.add_link("a", "b", {.kind = LinkKind::nvlink, .bandwidth = 100_GBps});
  const Configuration file = nccl_topology(box);
  EXPECT_EQ(file.warnings, std::vector<std::string>());
  EXPECT_EQ(nccl_objection(file.text), "");
  EXPECT_TRUE(mentions(
      file.text,
      R"(<cpu numaid="1" affinity="00000002,000000ff" arch="x86_64" vendor="AuthenticAMD" familyid="23" modelid="49">)"));
  EXPECT_TRUE(mentions(file.text, R"(link_speed="16 GT/s" link_width="8")"));
  EXPECT_TRUE(mentions(file.text, R"(<nvlink target="0000:3c:00.0" count="4" tclass="0x030200"/>)"));
  const Topology copy = parse_topology(file.text);
  EXPECT_EQ(copy.nodes()[copy.index("nic0")].name, name);
  EXPECT_EQ(copy.nodes()[copy.index("nic0")].bus_id, "0000:5e:00.1");
  EXPECT_EQ(nccl_objection(nccl_topology(two_gpu_box(std::string(300, '"'))).text), "");
}

TEST(NcclTopology, KeepsADumpsCpuAndItsInterfaceOffPci) {
  const std::string cpu = R"(<cpu numaid="0" arch="x86_64" vendor="AuthenticAMD" familyid="175" modelid="1">)";
  const Configuration file = nccl_topology(parse_topology(R"(<system version="1">)" + cpu + R"(
<pci busid="0001:00:00.0" link_speed="16 GT/s" link_width="16"><gpu dev="0" sm="80"/></pci>
<nic><net name="eth0" speed="100000" port="0"/></nic></cpu></system>)"));
  EXPECT_TRUE(mentions(file.text, cpu));
  EXPECT_TRUE(mentions(file.text, "\n    <nic label=\"eth0\">"));
  EXPECT_EQ(file.warnings, std::vector<std::string>());
}

TEST(NcclTopology, AssumesAMakeThatFitsTheGpus) {
  EXPECT_TRUE(mentions(nccl_topology(load("gb200-nvl72")).text, R"( arch="arm64">)"));
  const Configuration file = nccl_topology(load("dgx-h100"));
  EXPECT_TRUE(mentions(file.text, R"(vendor="GenuineIntel" familyid="6" modelid="143">)"));
  EXPECT_TRUE(mentions(file.warnings.at(1), "NCCL needs the CPU's make"));
}

TEST(NcclTopology, LeavesAssumedLinksForNcclToDetect) {
  const auto with = [](Origin origin) {
    Topology box = two_gpu_box("mlx5_0");
    box.add_link("a", "b", {.kind = LinkKind::nvlink, .bandwidth = 100_GBps, .bandwidth_origin = origin});
    box.add_link(box.add_node({.id = "second", .kind = NodeKind::nic, .bus_id = "0000:5f:00.0"}), box.index("cpu"),
                 {.kind = LinkKind::pcie, .bandwidth = 63_GBps, .generation = 5, .bandwidth_origin = origin});
    return nccl_topology(box).text;
  };
  for (const char* stated : {"<nvlink", "32 GT/s"}) {
    EXPECT_TRUE(mentions(with(Origin::reported), stated));
    EXPECT_FALSE(mentions(with(Origin::assumed), stated));
  }
}

TEST(NcclTopology, RefusesWhatTheFormatCannotSay) {
  const auto with_link = [](const LinkProperties& link) {
    Topology box = two_gpu_box("mlx5_0");
    box.add_link("a", "b", link);
    return refusal_of(box);
  };
  EXPECT_TRUE(mentions(with_link({.kind = LinkKind::nvlink, .bandwidth = 60_GBps}), "no count gives this rate"));
  EXPECT_TRUE(mentions(with_link({.kind = LinkKind::nvlink, .directed = true}), "both ways"));
  EXPECT_TRUE(mentions(with_link({.kind = LinkKind::pcie}), "a tree of switches"));
  EXPECT_TRUE(mentions(with_link({.kind = LinkKind::network}), "no place for a link"));
  EXPECT_TRUE(mentions(refusal_of(load("trn1.32xlarge")), "of the kind neuron"));
  EXPECT_TRUE(mentions(refusal_of(load("gpu[1-4]")), "has none"));

  Topology halves = two_gpu_box("");
  for (const std::string gpu : {"a", "b"}) {
    halves.add_link(halves.index(gpu), halves.add_node({.id = "nvs" + gpu, .kind = NodeKind::switch_}),
                    {.kind = LinkKind::nvlink});
  }
  EXPECT_TRUE(mentions(refusal_of(halves), "share none"));

  Topology crowded = two_gpu_box("");
  for (int nic = 0; nic < 126; ++nic) {
    crowded.add_link(crowded.add_node({.id = std::to_string(nic), .kind = NodeKind::nic}), crowded.index("cpu"),
                     {.kind = LinkKind::pcie});
  }
  EXPECT_TRUE(mentions(refusal_of(crowded), "at most 128"));
}

TEST(NcclTopology, AClusterGivesItsBoxIfAllAreAlike) {
  Topology cluster = replicate(load("dgx-a100"), 3);
  EXPECT_EQ(nccl_topology(cluster).text, nccl_topology(load("dgx-a100")).text);
  cluster.add_link("node2/gpu0", "node2/gpu1", {.kind = LinkKind::nvlink});
  EXPECT_TRUE(mentions(refusal_of(cluster), "'node2' differs from 'node0'"));
}

TEST(NcclTopology, TheCommandWarnsOfMadeUpAddresses) {
  const Outcome outcome = run_topoplan({"export", "dgx-h100", "--format", "nccl-topo"});
  EXPECT_EQ(outcome.out, nccl_topology(load("dgx-h100")).text);
  EXPECT_TRUE(mentions(outcome.err, "warning: made up the PCI addresses (ffff:...) of 16 GPUs and NICs"));
}

}  // namespace
}  // namespace topoplan::test
