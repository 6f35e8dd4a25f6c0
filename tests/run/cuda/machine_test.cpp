// What only NVIDIA's own libraries can show.
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "run/cuda/on_gpus.hpp"
#include "run/cuda/trial.hpp"
#include "run/execute/cases.hpp"
#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"
#include "topoplan/query.hpp"

namespace topoplan::test {
namespace {

using GpuDiscovery = OnGpus;
using GpuTuner = OnGpus;

TEST_F(GpuDiscovery, FindsByNvmlWhatCudaFinds) {
  const Topology machine = load("local");
  const std::vector<NodeIndex> devices = devices_of(machine, NodeKind::cuda);
  ASSERT_EQ(devices.size(), gpus.size());
  for (std::size_t ordinal = 0; ordinal < gpus.size(); ++ordinal) {
    const Node& node = machine.nodes()[devices[ordinal]];
    EXPECT_EQ(node.bus_id, gpus[ordinal].bus_id);
    EXPECT_EQ(node.ordinal, ordinal);
    EXPECT_TRUE(connection(machine, devices[ordinal], devices_of(machine, NodeKind::cpu).at(0)));
  }
}

// NCCL reads its variables once, so this needs a process of its own, as ctest and the script `check` give it.
TEST_F(GpuTuner, IsLoadedByNccl) {
  if (!run::cuda::Nccl::is_installed()) {
    GTEST_SKIP() << "libnccl.so.2 cannot be opened";
  }
  Scratch scratch;
  const auto ranks = static_cast<std::uint32_t>(peers().size());
  const std::string table = scratch.write(
      "tuner.txt",
      fmt::format(
          "topoplan-nccl-tuner 1\n{} 1 allreduce 1 1073741824 tree/simple ring/ll ring/ll128 ring/simple\nend\n",
          ranks));
  setenv("NCCL_TUNER_PLUGIN", TOPOPLAN_TUNER, 0);
  setenv("TOPOPLAN_TUNER_FILE", table.c_str(), 1);
  setenv("NCCL_DEBUG", "INFO", 1);
  setenv("NCCL_DEBUG_SUBSYS", "ALL", 1);
  setenv("NCCL_DEBUG_FILE", scratch.path("nccl.log").c_str(), 1);
  if (strverscmp(run::cuda::Nccl::version().c_str(), "2.22") < 0) {
    GTEST_SKIP() << "the plugin needs NCCL 2.22, and this is " << run::cuda::Nccl::version();
  }
  {
    const run::cuda::Nccl nccl(peers());
    EXPECT_EQ(run::cuda::run_nccl(nccl, empty_schedule(Collective::allreduce, 1U << 20U, ranks), {peers()}).wrong, 0);
  }
  std::fflush(nullptr);
  EXPECT_TRUE(mentions(scratch.read("nccl.log"), fmt::format("has 1 rows for {} ranks on 1 nodes", ranks)));
}

}  // namespace
}  // namespace topoplan::test
