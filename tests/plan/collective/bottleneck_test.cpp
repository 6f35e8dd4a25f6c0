#include <gtest/gtest.h>

#include "support/run.hpp"
#include "topoplan/cluster.hpp"
#include "topoplan/damage.hpp"
#include "topoplan/io.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::test {
namespace {

std::string reason_on(const Topology& topology, Collective collective) {
  return plan(topology, {.collective = collective, .size = 1_GiB, .search = false}).bottleneck_reason;
}

// Six NVLinks of 25 GB/s and PCIe 3, or eight NICs of 400 Gb/s; the shares are nccl-tests' bus factors.
TEST(Bottleneck, GivesTheFiguresToCheckTheLimitBy) {
  EXPECT_EQ(reason_on(load("dgx1-v100"), Collective::allreduce),
            "each of the 8 GPUs must send 1.75 times the message over 165.8 GB/s of link bandwidth (NVLink and PCIe)");
  EXPECT_EQ(reason_on(replicate(load("dgx-h100"), 16), Collective::allgather),
            "each of the 16 hosts must receive 93.75% of the message over 400 GB/s of link bandwidth (network)");
}

TEST(Bottleneck, NamesNoGpuWhereAllAreAlike) {
  for (const char* name : {"dgx1-v100", "dgx-a100", "dgx-h100", "mi250", "mi300x", "gh200-quad", "torus:4x4"}) {
    for (const Collective collective : {Collective::allreduce, Collective::allgather, Collective::reducescatter,
                                        Collective::broadcast, Collective::reduce, Collective::alltoall}) {
      const std::string reason = reason_on(load(name), collective);
      EXPECT_TRUE(reason.starts_with("each of") && !mentions(reason, "gpu0")) << name << ": " << reason;
    }
  }
  EXPECT_EQ(plan(load("switch:5"), {.collective = Collective::allgather, .size = 5_MiB}).bottleneck.size(), 5);
}

TEST(Bottleneck, NamesWhatIsWorseOffThanTheRest) {
  EXPECT_EQ(reason_on(damaged(load("dgx-h100"), {.slowed = {"gpu2:nvs0=50%"}}), Collective::allreduce),
            "gpu2 must receive the whole message over 288 GB/s of link bandwidth (NVLink and PCIe): nvs0 -> gpu2, "
            "pcie2 -> gpu2");
  const Topology cluster = damaged(replicate(load("dgx-h100"), 8), {.without = {"node3/nic0", "node5/nic1"}});
  EXPECT_TRUE(mentions(reason_on(cluster, Collective::allgather), "each of 2 hosts (node3, node5) must receive"));
  EXPECT_TRUE(
      mentions(reason_on(cluster, Collective::allreduce), "387.5 GB/s of link bandwidth (network), on average"));
}

}  // namespace
}  // namespace topoplan::test
