#include "run/gpu/work_graph.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "run/execute/cases.hpp"
#include "run/execute/combine.hpp"
#include "run/execute/rehearsal.hpp"
#include "run/gpu/shuffled_order.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

using run::gpu::Site;
using run::gpu::Work;
using run::gpu::WorkGraph;
using PairBytes = std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t>;

/// The outputs, after the graph has run on host memory in a random legal order.
std::vector<Data> run_shuffled(const WorkGraph& graph, std::vector<std::array<Data, 3>> buffers, ElementType type,
                               std::mt19937& random) {
  const auto bytes_at = [&](const Site& site, std::uint64_t bytes) {
    Data& buffer = buffers.at(site.rank)[static_cast<std::size_t>(site.place.buffer)];
    std::ignore = buffer.at(site.place.offset + bytes - 1);
    return &buffer[site.place.offset];
  };
  for (const std::uint32_t index : shuffled_order(graph.works, random)) {
    const Work& work = graph.works[index];
    const std::byte* first = bytes_at(work.sources.front(), work.bytes);
    Data total(first, first + work.bytes);
    for (const Site& source : std::span(work.sources).subspan(1)) {
      run::execution::combiner(type, Reduction::sum)(total.data(), total.data(), bytes_at(source, work.bytes),
                                                     work.bytes);
    }
    std::copy(total.begin(), total.end(), bytes_at(work.target, work.bytes));
  }
  std::vector<Data> outputs;
  outputs.reserve(buffers.size());
  for (auto& own : buffers) {
    outputs.push_back(std::move(own[static_cast<std::size_t>(run::execution::Buffer::output)]));
  }
  return outputs;
}

PairBytes traffic_of(const Schedule& schedule) {
  const auto rank_of = [&](NodeIndex node) {
    return static_cast<std::uint32_t>(std::find(schedule.ranks.begin(), schedule.ranks.end(), node) -
                                      schedule.ranks.begin());
  };
  PairBytes traffic;
  for (const Step& step : schedule.steps) {
    if (const auto& route = schedule.routes[step.route]; step.bytes > 0) {
      traffic[{rank_of(route.front()), rank_of(route.back())}] += step.bytes;
    }
  }
  return traffic;
}

PairBytes traffic_of(const WorkGraph& graph) {
  PairBytes traffic;
  for (const Work& work : graph.works) {
    for (const Site& source : work.sources) {
      if (source.rank != work.target.rank) {
        traffic[{source.rank, work.target.rank}] += work.bytes;
      }
    }
  }
  return traffic;
}

/// Threads of a kernel run in any order, and a copy's ends may not overlap.
void expect_safe_in_parallel(const Work& work) {
  EXPECT_LE(work.sources.size(), run::gpu::max_sources);
  for (const Site& source : work.sources) {
    if (source.rank == work.target.rank && source.place.buffer == work.target.place.buffer) {
      const auto [low, high] = std::minmax(source.place.offset, work.target.place.offset);
      EXPECT_TRUE(high - low >= work.bytes || (high == low && !work.is_copy()));
    }
  }
}

void expect_graph_obeys(const Schedule& schedule, ElementType type, std::mt19937& random) {
  const WorkGraph graph = run::gpu::work_graph(schedule, size_of(type));
  EXPECT_EQ(traffic_of(graph), traffic_of(schedule));
  std::for_each(graph.works.begin(), graph.works.end(), expect_safe_in_parallel);
  const std::vector<Data> inputs = random_inputs(schedule, random);
  const std::vector<Data> right = run_by_definition(schedule, inputs, type);
  std::vector<std::array<Data, 3>> buffers;
  for (std::size_t rank = 0; rank < inputs.size(); ++rank) {
    Data output = schedule.collective == Collective::broadcast ? inputs[rank] : Data();
    output.resize(right[rank].size());
    buffers.push_back({inputs[rank], output, Data(graph.scratch_bytes[rank])});
  }
  for (int order = 0; order < 4; ++order) {
    EXPECT_TRUE(run_shuffled(graph, buffers, type, random) == right);
  }
}

TEST(WorkGraph, RunsEveryAlgorithmInAnyLegalOrder) {
  std::mt19937 random(2);
  for (const std::size_t ranks : {2, 3, 4, 7}) {
    const Setting setting = random_fabric(random, {.ranks = ranks, .one_way = ranks == 3});
    for (const Collective collective : all_collectives) {
      const auto plans = every_plan(setting, collective, Bytes(ranks * 4 * (50 + random() % 50)), 1_ns);
      ASSERT_FALSE(plans.empty());
      for (const Plan& planned : plans) {
        SCOPED_TRACE(planned.algorithm + " " + std::string(to_string(collective)) + " " + std::to_string(ranks));
        expect_graph_obeys(planned.schedule(), ElementType::float32, random);
      }
    }
  }
}

TEST(WorkGraph, RunsStepsThatNoPlannerWouldWrite) {
  for (unsigned seed = 0; seed < 120; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    expect_graph_obeys(tangle(all_collectives[seed % all_collectives.size()], random), ElementType::uint8, random);
  }
}

// With few ranges, most steps can fuse with some other, and it matters what happens in between.
TEST(WorkGraph, FusesOnlyWhatKeepsTheResult) {
  for (unsigned seed = 0; seed < 600; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto ranks = static_cast<std::uint32_t>(2 + random() % 3);
    Schedule schedule = empty_schedule(seed % 2 == 0 ? Collective::allreduce : Collective::reduce, 16, ranks);
    for (auto count = random() % 16; count > 0; --count) {
      const auto from = static_cast<std::uint32_t>(random() % ranks);
      const auto to = static_cast<std::uint32_t>((from + 1 + random() % (ranks - 1)) % ranks);
      const std::uint64_t offset = random() % 4 == 0 ? 8 : 0;
      schedule.steps.push_back({offset, random() % 4 == 0 ? 8 : 16 - offset, from * ranks + to,
                                random() % 4 == 0 ? Operation::copy : Operation::reduce,
                                !schedule.steps.empty() && random() % 3 == 0});
    }
    expect_graph_obeys(schedule, ElementType::float32, random);
  }
}

Schedule all_into_root(std::uint32_t ranks, std::uint64_t size) {
  Schedule schedule = empty_schedule(Collective::reduce, size, ranks);
  for (std::uint32_t rank = 1; rank < ranks; ++rank) {
    schedule.steps.push_back({0, size, rank * ranks, Operation::reduce});
  }
  return schedule;
}

TEST(WorkGraph, MakesOneSumOfThoseThatShareATarget) {
  const WorkGraph eight = run::gpu::work_graph(all_into_root(8, 4096), 4);
  ASSERT_EQ(eight.works.size(), 1);
  EXPECT_EQ(eight.memory_traffic(), 9 * 4096);
  EXPECT_EQ(eight.scratch_bytes, std::vector<std::uint64_t>(8));
  // The second kernel takes the first one's result and 15 more, and the third the rest.
  EXPECT_EQ(run::gpu::work_graph(all_into_root(40, 4096), 4).works.size(), 3);
}

TEST(WorkGraph, NeedsNoScratchForAnAllreduceOnASwitch) {
  const Topology box = load("dgx-h100");
  for (const char* algorithm : {"ring", "direct"}) {
    const Plan planned =
        plan(box, {.size = 1_GiB, .algorithm = algorithm, .message_cost = 2_us, .aggregation = false, .ideal = true});
    const WorkGraph graph = run::gpu::work_graph(planned.schedule(), 2);
    EXPECT_EQ(graph.scratch_bytes, std::vector<std::uint64_t>(8)) << algorithm;
    EXPECT_LE(graph.works.size(), planned.steps) << algorithm;
  }
}

TEST(WorkGraph, CutsStepsThatAKernelCannotCount) {
  const Schedule schedule = all_into_root(3, (9_GiB).count() + 4);
  const WorkGraph graph = run::gpu::work_graph(schedule, 4);
  EXPECT_EQ(graph.works.size(), 10);
  EXPECT_EQ(traffic_of(graph), traffic_of(schedule));
}

TEST(WorkGraph, RefusesWhatItCannotRun) {
  EXPECT_THROW(run::gpu::work_graph(all_into_root(2, 6), 4), Error);
  Schedule through_switch = all_into_root(2, 8);
  through_switch.routes[2] = {1, 7};
  EXPECT_THROW(run::gpu::work_graph(through_switch, 4), Error);
  Schedule endless = all_into_root(2, 8);
  endless.steps.resize(WorkGraph::max_steps + 1, endless.steps.front());
  EXPECT_THROW(run::gpu::work_graph(endless, 4), Error);
}

}  // namespace
}  // namespace topoplan::test
