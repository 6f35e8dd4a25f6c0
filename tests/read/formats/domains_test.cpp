// Which hosts share an NVLink domain, and the forms that scontrol prints.
#include <fmt/format.h>

#include <map>

#include "read/formats/helpers.hpp"
#include "support/scratch.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan::test {
namespace {

/// The hosts in each domain, counted; or the refusal.
std::string rack_sizes(Sources sources) {
  sources.names.emplace_back("gb200-nvl72");
  std::map<NodeIndex, std::size_t> gpus;
  try {
    const Topology cluster = load_combined(sources);
    for (const Link& link : cluster.links()) {
      if (link.kind == LinkKind::nvlink && cluster.nodes()[link.to].host.empty()) {
        ++gpus[link.to];
      }
    }
  } catch (const Error& error) {
    return error.what();
  }
  std::string sizes;
  for (const auto& [hub, count] : gpus) {
    sizes += fmt::format("{} ", count / 4);
  }
  return sizes;
}

bool asks_for_domains(const Sources& sources) {
  return rack_sizes(sources).find("give --nvlink-domains") != std::string::npos;
}

TEST(Domains, AreTheRacksInTheNames) {
  EXPECT_EQ(rack_sizes({.names = {"r1-c[01,03,09-16],r2-c[01-11],r3-c[01-18]"}}), "10 11 18 ");
  EXPECT_EQ(rack_sizes({.names = {"r[1-2]n[01-18].site"}, .hosts = "r1n[17-18],r2n[01-03]"}), "2 3 ");
  EXPECT_EQ(rack_sizes({.names = {"gpu[01-18]"}}), "18 ");
}

TEST(Domains, AreNeverCountedOff) {
  EXPECT_TRUE(asks_for_domains({.names = {"gpu[01-36]"}}));
  EXPECT_TRUE(asks_for_domains({.names = {"gpu[01-36]"}, .hosts = "gpu[17-20]"}));
  EXPECT_TRUE(asks_for_domains({.names = {"gpu[001-002,101-102]"}}));
  EXPECT_TRUE(asks_for_domains({.names = {"ip-10-0-1-[4-9]"}}));
  Scratch folder;
  EXPECT_TRUE(asks_for_domains({.names = {folder.write("blocks", "BlockName=row Nodes=gpu[01-36]")}}));
}

TEST(Domains, MayBeGiven) {
  EXPECT_EQ(rack_sizes({.names = {"gpu[01-36]"}, .nvlink_domains = "16"}), "16 16 4 ");
  EXPECT_EQ(rack_sizes({.names = {"gpu[01-20]"}, .nvlink_domains = "gpu[01-03];gpu[04-19]"}), "3 16 1 ");
  EXPECT_TRUE(asks_for_domains({.names = {"gpu[01-36]"}, .nvlink_domains = "19"}));
  EXPECT_EQ(rack_sizes({.names = {"gpu[1-4]"}, .nvlink_domains = "gpu[1-2];gpu[2-4]"}),
            "--nvlink-domains has 'gpu2' in two lists");
}

TEST(Domains, ComeFromBlocksBesideTheNetwork) {
  Scratch folder;
  const std::string blocks = folder.write("blocks", "BlockName=a Nodes=gpu[1,3]\nBlockName=b Nodes=gpu[2,4-5]");
  EXPECT_EQ(rack_sizes({.names = {"gpu[1-5]", blocks}}), "2 3 ");
  EXPECT_EQ(rack_sizes({.names = {blocks, "gpu[1-5]"}}), "2 3 ");
  EXPECT_EQ(rack_sizes({.names = {TOPOPLAN_TESTS_DIR "/read/formats/fabrics/topology.yaml"}}), "2 2 1 1 ");
}

TEST(Domains, ComeFromCliqueIds) {
  std::string text;
  for (int host = 1; host <= 6; ++host) {
    text += fmt::format("gpu{0}:     CliqueId    : {1}\ngpu{0}:     ClusterUUID : 0000-{2}\n", host, host == 6 ? 8 : 7,
                        host <= 2 ? "aa" : "bb");
  }
  Scratch folder;
  EXPECT_EQ(rack_sizes({.names = {"gpu[1-6]", folder.write("cliques", text)}}), "2 3 1 ");
}

TEST(SlurmNames, AreKeptAndFindTheirHosts) {
  EXPECT_EQ(load("n[1-2].site").nodes().front().slurm_name, "n1.site");
  Topology cluster;
  cluster.add_node({.id = "a", .kind = NodeKind::cpu, .host = "ip-10-0-0-1", .slurm_name = "queue-1"});
  cluster.add_node({.id = "b", .kind = NodeKind::cpu, .host = "ip-10-0-0-2", .slurm_name = "queue-2"});
  EXPECT_EQ(select_hosts(cluster, "queue-2").nodes().front().id, "b");
}

TEST(Scontrol, ShowsATorus) {
  const Topology torus =
      parse_topology("TorusName=p Dims=4x2x2 Nodes=n[01-16]\n  TorusName=p PlacementDims=2x2x1(4) Anchors=4\n");
  EXPECT_EQ(torus.nodes().size(), 16U);
  EXPECT_EQ(torus.links().size(), 32U);
  EXPECT_NO_THROW(first_link(torus, "n04", "n01"));
  EXPECT_NO_THROW(first_link(torus, "n01", "n09"));
  EXPECT_TRUE(refuses("TorusName=p Dims=4x2 Nodes=n[1-8]", "line 1: a torus needs Dims"));
}

TEST(Scontrol, PrintsTheOtherKindsEmpty) {
  const std::string start = "%YAML 1.1\n---\n- topology: racks\n  tree: {}\n  ring:\n    rings: []\n  flat: {}\n";
  EXPECT_EQ(parse_topology(start + "  block:\n    blocks:\n    - block: b\n      nodes: n[1-4]\n...\n"),
            parse_topology("BlockName=b Nodes=n[1-4]"));
  EXPECT_TRUE(refuses(start, "is flat"));
}

}  // namespace
}  // namespace topoplan::test
