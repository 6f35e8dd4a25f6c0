// Runs on five ranks, which take turns at being the hosts "h2", "h1" and "h0".
#include <fmt/format.h>
#include <gtest/gtest.h>

#include "run/mpi/team.hpp"
#include "topoplan/cluster_mpi.hpp"
#include "topoplan/io.hpp"

namespace {

int world_rank() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

}  // namespace

// MPI's profiling interface lets a program replace any call.
extern "C" int MPI_Get_processor_name(char* name, int* resultlen) {
  *fmt::format_to(name, "h{}", 2 - world_rank() % 3) = '\0';
  *resultlen = 2;
  return MPI_SUCCESS;
}

namespace topoplan::test {

using namespace run::mpi;

namespace {

void expect_same_everywhere(const Topology& topology) {
  EXPECT_EQ(Team(MPI_COMM_WORLD).broadcast(to_json(topology)), to_json(topology));
}

TEST(Cluster, EveryRankLearnsEveryHost) {
  const ClusterInfo cluster = describe_cluster(MPI_COMM_WORLD);
  EXPECT_EQ(cluster.size, 5);
  EXPECT_EQ(cluster.hosts, (std::vector<ClusterHost>{{"h2", {0, 3}}, {"h1", {1, 4}}, {"h0", {2}}}));
  EXPECT_EQ(cluster.standard, fmt::format("{}.{}", MPI_VERSION, MPI_SUBVERSION));
  EXPECT_EQ(cluster.thread_level, "funneled");
}

TEST(Cluster, CountsRanksWithinTheCommunicator) {
  MPI_Comm half = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world_rank() % 2, -world_rank(), &half);
  const std::vector<ClusterHost> even{{"h1", {0}}, {"h0", {1}}, {"h2", {2}}};
  const std::vector<ClusterHost> odd{{"h2", {0}}, {"h1", {1}}};
  EXPECT_EQ(describe_cluster(half).hosts, world_rank() % 2 == 0 ? even : odd);
  MPI_Comm_free(&half);
  EXPECT_THROW(describe_cluster(MPI_COMM_NULL), Error);
}

TEST(Cluster, JoinsTheHostsTopologies) {
  const Topology cluster = discover_cluster(MPI_COMM_WORLD);
  EXPECT_EQ(cluster.default_ranks().size(), 3 * load("local").default_ranks().size());
  EXPECT_EQ(cluster.nodes()[cluster.index("h1/cpu0")].host, "h1");
  expect_same_everywhere(cluster);
}

TEST(Measure, GivesEachHostAMeasuredLink) {
  const Topology network = measure(MPI_COMM_WORLD);
  EXPECT_EQ(network.default_ranks(),
            (std::vector<NodeIndex>{network.index("h2"), network.index("h1"), network.index("h0")}));
  EXPECT_EQ(network.links().size(), 3);
  for (const Link& link : network.links()) {
    EXPECT_EQ(link.bandwidth_origin, Origin::measured);
  }
  expect_same_everywhere(network);
}

TEST(Team, OneRanksErrorReachesAll) {
  std::string message;
  try {
    Team(MPI_COMM_WORLD).together([] {
      if (world_rank() == 3) {
        throw Error("no luck");
      }
    });
  } catch (const SharedError& error) {
    message = error.what();
  }
  EXPECT_EQ(message, "rank 3: no luck");
}

}  // namespace
}  // namespace topoplan::test

int main(int argc, char** argv) {
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
