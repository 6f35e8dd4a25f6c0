#include "run/gpu/trial_data.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "run/execute/cases.hpp"
#include "run/execute/rehearsal.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

std::vector<Data> inputs_of(const run::gpu::TrialData& data, const Schedule& schedule) {
  std::vector<Data> inputs(schedule.ranks.size());
  data.write_inputs([&](const run::gpu::Site& site, std::span<const std::byte> bytes) {
    EXPECT_EQ(site.place.offset, inputs[site.rank].size());
    inputs[site.rank].insert(inputs[site.rank].end(), bytes.begin(), bytes.end());
  });
  return inputs;
}

std::uint64_t wrong_in(const run::gpu::TrialData& data, const std::vector<Data>& outputs) {
  return data.count_wrong([&](const run::gpu::Site& site, std::span<std::byte> bytes) {
    std::copy_n(&outputs[site.rank].at(site.place.offset), bytes.size(), bytes.begin());
  });
}

TEST(TrialData, AcceptsTheDefinedResultAndNothingElse) {
  const Topology box = load("switch:3");
  for (const Collective collective : all_collectives) {
    for (const ElementType type : {ElementType::float32, ElementType::int32}) {
      SCOPED_TRACE(to_string(collective));
      const bool only_copies = collective == Collective::allgather || collective == Collective::alltoall;
      Schedule schedule = plan(box, {collective, Bytes(only_copies ? 1001 : 1200), {}, 1}).schedule();
      const run::gpu::TrialData data(schedule, type, 7);
      const std::vector<Data> inputs = inputs_of(data, schedule);
      std::vector<Data> outputs = run_by_definition(schedule, inputs, type);
      for (std::uint32_t rank = 0; rank < 3; ++rank) {
        EXPECT_EQ(data.buffer_bytes(rank, run::execution::Buffer::output), outputs[rank].size());
      }
      EXPECT_EQ(wrong_in(data, outputs), 0);
      outputs[1].back() ^= std::byte{1};
      EXPECT_EQ(wrong_in(data, outputs), 1);
      schedule.steps.pop_back();
      EXPECT_GT(wrong_in(data, run_by_definition(schedule, inputs, type)), 0);
    }
  }
}

TEST(TrialData, DiffersBetweenRanksBlocksAndSeeds) {
  constexpr std::ptrdiff_t block = 1 << 20;
  const Schedule schedule = empty_schedule(Collective::allreduce, 2 * block, 2);
  const auto inputs = inputs_of({schedule, ElementType::int32, 1}, schedule);
  EXPECT_FALSE(inputs[0] == inputs[1]);
  EXPECT_FALSE(std::equal(inputs[0].begin(), inputs[0].begin() + block, inputs[0].begin() + block));
  EXPECT_FALSE(inputs == inputs_of({schedule, ElementType::int32, 2}, schedule));
}

TEST(TrialData, RefusesSumsThatItCannotCheck) {
  const Schedule many = empty_schedule(Collective::allreduce, 16, 257);
  EXPECT_THROW(run::gpu::TrialData(many, ElementType::bfloat16, 0), Error);
  EXPECT_NO_THROW(run::gpu::TrialData(many, ElementType::float16, 0));
  EXPECT_THROW(run::gpu::TrialData(empty_schedule(Collective::reducescatter, 16, 3), ElementType::int32, 0), Error);
}

}  // namespace
}  // namespace topoplan::test
