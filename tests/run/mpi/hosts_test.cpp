#include "run/mpi/hosts.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "support/run.hpp"
#include "support/scratch.hpp"

namespace topoplan::test {

using namespace run::mpi;

namespace {

using Texts = std::vector<std::string>;

template <typename HostOf>
Texts hostnames(int rank_count, HostOf host_of) {
  Texts names(rank_count);
  for (int rank = 0; rank < rank_count; ++rank) {
    names[rank] = fmt::format("n{:03}.lab1", host_of(rank));
  }
  return names;
}

TEST(Hosts, AreDescribedInTheOrderOfTheirFirstRanks) {
  EXPECT_EQ(describe_hosts({"solo"}), Texts{"solo: rank 0"});
  EXPECT_EQ(describe_hosts({"z", "z", "z", "a", "z", "a"}), (Texts{"z: ranks 0-2,4", "a: ranks 3,5"}));
}

TEST(Hosts, ThousandsOfRanksTakeFewLines) {
  EXPECT_EQ(describe_hosts(hostnames(4099, [](int rank) { return rank / 8; })),
            (Texts{"n[000-511].lab1: ranks 0-4095, 8 each in blocks", "n512.lab1: ranks 4096-4098"}));
  EXPECT_EQ(describe_hosts(hostnames(4096, [](int rank) { return rank % 64; })),
            Texts{"n[000-063].lab1: ranks 0-4095, 64 each in turn"});
  EXPECT_EQ(describe_hosts(hostnames(4096, [](int rank) { return rank % 2; })),
            (Texts{"n000.lab1: ranks 0-4094:2", "n001.lab1: ranks 1-4095:2"}));
  EXPECT_EQ(describe_hosts({"n8", "n9", "n10", "n11", "n13"}), (Texts{"n[8-11]: ranks 0-3, 1 each", "n13: rank 4"}));
}

Topology three_hosts(NodeKind kind) {
  Topology topology;
  for (const char* host : {"a", "b.example.org", "C"}) {
    topology.add_node({.id = fmt::format("{}/0", host), .kind = kind, .host = host});
  }
  return topology;
}

TEST(Seating, GoesByHostNameWhateverItsCaseOrDomain) {
  Topology topology = three_hosts(NodeKind::cpu);
  EXPECT_EQ(seat_ranks(topology, {0, 1, 2}, {"c", "a.example.org", "b"}).nodes, (std::vector<NodeIndex>{2, 0, 1}));
}

TEST(Seating, AddsCpusButNoAcceleratorsForFurtherRanks) {
  Topology cpus = three_hosts(NodeKind::cpu);
  EXPECT_EQ(seat_ranks(cpus, {0, 1, 2}, {"c", "a", "c"}).nodes, (std::vector<NodeIndex>{2, 0, 3}));
  EXPECT_EQ(cpus.links().at(0).to, 2);
  Topology gpus = three_hosts(NodeKind::cuda);
  EXPECT_THROW(seat_ranks(gpus, {0, 1, 2}, {"c", "a", "c"}), Error);
}

TEST(Seating, GoesInOrderIfAHostIsUnknown) {
  Topology topology = three_hosts(NodeKind::cpu);
  const Seating seating = seat_ranks(topology, {1, 2, 0}, {"c", "x"});
  EXPECT_EQ(seating.nodes, (std::vector<NodeIndex>{1, 2}));
  EXPECT_TRUE(mentions(seating.method, "no host 'x'"));
  EXPECT_THROW(seat_ranks(topology, {1}, {"c", "x"}), Error);
}

TEST(MpiProgram, IsNamedWhenMissing) {
  const Scratch scratch;
  std::filesystem::copy_file(TOPOPLAN_COMMAND, scratch.path("topoplan"));
  EXPECT_TRUE(refused(run_program({scratch.path("topoplan"), "cluster"}), "needs topoplan-mpi"));
}

}  // namespace
}  // namespace topoplan::test
