// Whole schedules as CUDA graphs, on as many GPUs as are peers. One is enough.
#include "run/cuda/graph_executor.hpp"
#include "run/cuda/on_gpus.hpp"
#include "run/cuda/trial.hpp"
#include "run/execute/cases.hpp"
#include "run/execute/rehearsal.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

using GpuSchedules = OnGpus;
using GpuNccl = OnGpus;

TEST_F(GpuSchedules, RunEveryAlgorithmInEveryType) {
  std::mt19937 random(5);
  std::uint32_t turn = 0;
  for (const char* name : {"line:2", "ring:5", "dgx1-v100"}) {
    Setting setting{load(name), {}};
    setting.ranks = setting.topology.default_ranks();
    for (const Collective collective : all_collectives) {
      const Bytes size(setting.ranks.size() * 4 * (301 + 2 * (random() % 300)));
      const std::vector<Plan> plans = every_plan(setting, collective, size, 20_ns);
      ASSERT_FALSE(plans.empty());
      for (const Plan& planned : plans) {
        const auto element = run::gpu::kernel_types.at(++turn % run::gpu::kernel_types.size());
        EXPECT_EQ(
            run::cuda::run_schedule(planned.schedule(), {seats_for(setting.ranks.size()), element, 1, turn}).wrong, 0)
            << name << " " << to_string(collective) << " " << planned.algorithm << " " << turn;
      }
    }
  }
}

TEST_F(GpuSchedules, NoticeAMissingStep) {
  for (const Collective collective : all_collectives) {
    Schedule schedule = plan(load("switch:4"), {collective, 4_KiB}).schedule();
    schedule.steps.pop_back();
    EXPECT_GT(run::cuda::run_schedule(schedule, {seats_for(4), ElementType::bfloat16, 1}).wrong, 0)
        << to_string(collective);
  }
}

TEST_F(GpuSchedules, RunNothingAndOneRank) {
  for (const Collective collective : all_collectives) {
    EXPECT_EQ(run::cuda::run_schedule(empty_schedule(collective, 0, 3), {seats_for(3)}).wrong, 0);
    EXPECT_EQ(run::cuda::run_schedule(empty_schedule(collective, 100, 1), {seats_for(1)}).wrong, 0);
  }
}

TEST_F(GpuSchedules, RunStepsThatNoPlannerWouldWrite) {
  for (unsigned seed = 0; seed < 24; ++seed) {
    std::mt19937 random(seed);
    Schedule schedule;
    do {
      schedule = tangle(all_collectives[seed % all_collectives.size()], random);
    } while (schedule.size.count() % schedule.ranks.size() != 0);
    constexpr std::uint64_t three_floats = 12;
    schedule.size = schedule.size * three_floats;
    for (Step& step : schedule.steps) {
      step.offset *= three_floats;
      step.bytes *= three_floats;
    }
    const std::vector<Data> inputs = random_inputs(schedule, random);
    std::vector<Data> right = run_by_definition(schedule, inputs, ElementType::float32);
    const run::gpu::WorkGraph graph = run::gpu::work_graph(schedule, sizeof(float));
    std::vector<run::cuda::BufferSizes> sizes;
    for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
      sizes.push_back({inputs[rank].size(), right[rank].size(), graph.scratch_bytes[rank]});
    }
    const run::cuda::RankMemory memory(seats_for(inputs.size()), sizes);
    for (std::uint32_t rank = 0; rank < inputs.size(); ++rank) {
      memory.write({rank,
                    {schedule.collective == Collective::broadcast ? run::execution::Buffer::output
                                                                  : run::execution::Buffer::input}},
                   inputs[rank]);
    }
    memory.finish();
    const run::cuda::Stream stream(0);
    const run::cuda::GraphExecutor executor(graph, memory, ElementType::float32);
    executor.enqueue(stream);
    memory.finish();
    for (std::uint32_t rank = 0; rank < inputs.size(); ++rank) {
      Data found(right[rank].size());
      memory.read({rank, {run::execution::Buffer::output}}, found);
      EXPECT_TRUE(found == right[rank]) << "seed " << seed << ", rank " << rank;
    }
  }
}

TEST_F(GpuSchedules, RefuseWhatDoesNotFit) {
  EXPECT_THROW(run::cuda::check_room(empty_schedule(Collective::allreduce, (4096_GiB).count(), 2), {seats_for(2)}),
               Error);
}

TEST_F(GpuNccl, AgreesOnEveryCollective) {
  if (!run::cuda::Nccl::is_installed()) {
    GTEST_SKIP() << "libnccl.so.2 cannot be opened";
  }
  const run::cuda::Nccl nccl(peers());
  const auto ranks = static_cast<std::uint32_t>(peers().size());
  for (const Collective collective : all_collectives) {
    Schedule schedule = empty_schedule(collective, ranks * std::uint64_t{4004}, ranks);
    schedule.root = ranks - 1;
    for (const ElementType element : {ElementType::float32, ElementType::int32}) {
      EXPECT_EQ(run::cuda::run_nccl(nccl, schedule, {peers(), element, 1}).wrong, 0) << to_string(collective);
    }
  }
}

}  // namespace
}  // namespace topoplan::test
