// `nvlink -s` and `topo -p2p` beside a matrix.
#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "read/formats/helpers.hpp"
#include "support/samples.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

std::string uniform_matrix(int gpus, std::string_view cell) {
  std::string text;
  for (int row = 0; row < gpus; ++row) {
    text += fmt::format("GPU{}", row);
    for (int column = 0; column < gpus; ++column) {
      text += fmt::format("\t{}", row == column ? "X" : cell);
    }
    text += '\n';
  }
  return text;
}

std::string links_of(int gpu, int active, int inactive, std::string_view name = "NVIDIA A100-SXM4-40GB",
                     std::string_view rate = "25") {
  std::string text = fmt::format("GPU {}: {} (UUID: GPU-1f)\n", gpu, name);
  for (int link = 0; link < active + inactive; ++link) {
    text += fmt::format("\t Link {}: {}\n", link, link < active ? fmt::format("{} GB/s", rate) : "<inactive>");
  }
  return text;
}

using Lines = std::multiset<std::string>;

Lines links_in_state(const Topology& box, LinkStatus status) {
  Lines found;
  for (const Link& link : box.links()) {
    if (link.status == status) {
      found.insert(fmt::format("{} {} {} x{}", box.nodes()[link.from].id, box.nodes()[link.to].id, to_string(link.kind),
                               link.count));
    }
  }
  return found;
}

Lines inactive_in(const std::string& text) { return links_in_state(parse_topology(text), LinkStatus::inactive); }

TEST(NvlinkStatus, TakesDeadLinksOffTheWayToASwitchInEitherOrder) {
  const std::string matrix = uniform_matrix(4, "NV12");
  const std::string status = links_of(0, 12, 0) + links_of(2, 9, 3);
  for (const std::string& text : {matrix + status, status + matrix}) {
    const Topology box = parse_topology(text);
    EXPECT_EQ(links_in_state(box, LinkStatus::inactive), Lines{"gpu2 nvs0 nvlink x3"});
    EXPECT_EQ(link_between(box, "gpu2", "nvs0").value().bandwidth, 225_GBps);
    EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().bandwidth, 300_GBps);
    EXPECT_TRUE(warns(box, "GPU2 has 3 of its 12 NVLinks inactive"));
  }
}

TEST(NvlinkStatus, FindsTheFarEndOfADirectLink) {
  const std::string status = links_of(0, 12, 0) + links_of(1, 10, 2) + links_of(2, 12, 0) + links_of(3, 10, 2);
  const std::string already_less = "GPU0 X NV4 NV4 NV4\nGPU1 NV4 X NV4 NV2\nGPU2 NV4 NV4 X NV4\nGPU3 NV4 NV2 NV4 X\n";
  for (const std::string& matrix : {uniform_matrix(4, "NV4"), already_less}) {
    EXPECT_EQ(inactive_in(matrix + status), Lines{"gpu1 gpu3 nvlink x2"});
    EXPECT_EQ(link_between(parse_topology(matrix + status), "gpu1", "gpu3").value().bandwidth, 50_GBps);
  }
}

TEST(NvlinkStatus, KeepsALinkWhoseFarEndIsUnknown) {
  const Topology box = parse_topology(uniform_matrix(2, "NV4") + links_of(0, 11, 1));
  EXPECT_EQ(links_in_state(box, LinkStatus::inactive), Lines{"gpu0 gpu0 nvlink x1"});
  EXPECT_EQ(parse_topology(to_json(box)), box);
}

TEST(NvlinkStatus, SeesNoFaultInPortsThatWereNeverWired) {
  EXPECT_EQ(inactive_in(uniform_matrix(4, "NV8") + links_of(0, 8, 10, "NVIDIA H800")), Lines{});
  EXPECT_EQ(inactive_in(uniform_matrix(2, "PHB") + links_of(0, 0, 12, "NVIDIA A100 80GB PCIe")), Lines{});
}

TEST(NvlinkStatus, DoesNotTakeACutListForDeadLinks) {
  const Topology box = parse_topology(uniform_matrix(4, "NV12") + links_of(0, 5, 0));
  EXPECT_EQ(links_in_state(box, LinkStatus::inactive), Lines{});
  EXPECT_TRUE(warns(box, "cut short"));
}

TEST(NvlinkStatus, TellsASwitchAndARateWithoutTheModel) {
  EXPECT_EQ(classify(parse_topology(uniform_matrix(4, "NV6"))), FabricClass::full_mesh);
  const Topology box = parse_topology(uniform_matrix(4, "NV6") + links_of(0, 6, 0, "Graphics Device", "12.5"));
  EXPECT_EQ(classify(box), FabricClass::switched);
  EXPECT_EQ(link_between(box, "gpu0", "nvs0").value().bandwidth, 75_GBps);
}

TEST(NvlinkStatus, RefusesWhatCannotBeThisMachine) {
  const std::string matrix = uniform_matrix(2, "NV12");
  EXPECT_TRUE(refuses(links_of(0, 12, 0), "line 1: this is `nvidia-smi nvlink -s`"));
  EXPECT_TRUE(refuses(matrix + links_of(5, 12, 0), "line 3: the matrix has no GPU 5"));
  EXPECT_TRUE(refuses(matrix + links_of(0, 12, 0) + links_of(0, 11, 1), "differ from those on line 3"));
  EXPECT_TRUE(refuses(matrix + uniform_matrix(3, "OK"), "has 3 cells, but the matrix has 2 GPUs"));
}

TEST(PeerAccess, IsRecordedWhereItIsOff) {
  const std::string access = "\tGPU0\tGPU1\tGPU2\nGPU0 X OK CNS\nGPU1 OK X U\nGPU2 CNS U X\n";
  for (const std::string& text : {uniform_matrix(3, "PHB") + access, access + uniform_matrix(3, "PHB")}) {
    const Topology box = parse_topology(text);
    EXPECT_EQ(links_in_state(box, LinkStatus::unsupported), Lines{"gpu0 gpu2 pcie x1"});
    EXPECT_TRUE(warns(box, "peer access is off between GPU0 and GPU2 (CNS)"));
  }
  EXPECT_EQ(classify(parse_topology(uniform_matrix(4, "NV12") + uniform_matrix(4, "NS"))), FabricClass::pcie_only);
}

TEST(PeerAccess, IsNotConfusedWithAtomics) {
  for (const std::string& before : {std::string("$ nvidia-smi topo -p2p a\n"), uniform_matrix(2, "OK")}) {
    const Topology box = parse_topology(uniform_matrix(2, "PHB") + before + uniform_matrix(2, "NS"));
    EXPECT_EQ(links_in_state(box, LinkStatus::unsupported), Lines{});
  }
}

TEST(NvlinkStatus, RefinesPublicCaptures) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  const auto text = [](std::string_view name) {
    return read_file(fmt::format(TOPOPLAN_SHARED_DIR "/data/topologies/nvidia-smi/{}.txt", name)) + '\n';
  };
  EXPECT_EQ(inactive_in(text("topo-a100-nv12") + text("nvlink-a100-1gpu-bad") + text("nvlink-a100-1gpu-good")),
            Lines{"gpu6 nvs0 nvlink x12"});
  for (const auto& [matrix, status, gpu] : {std::tuple{"topo-a100-nv12", "nvlink-a100-8gpu", "A100"},
                                            {"topo-v100-cubemesh-tabs", "nvlink-v100-cubemesh", "V100"}}) {
    EXPECT_EQ(parse_topology(text("p2p-8gpu-ok") + text(matrix) + text(status)).links(),
              parse_topology(text(matrix), {.gpu = gpu}).links());
  }
  for (const std::string_view access : {"p2p-2gpu-cns", "p2p-rtx5090-gns"}) {
    EXPECT_EQ(links_in_state(parse_topology(text(access) + uniform_matrix(2, "PHB")), LinkStatus::unsupported),
              Lines{"gpu0 gpu1 pcie x1"});
  }
}

}  // namespace
}  // namespace topoplan::test
