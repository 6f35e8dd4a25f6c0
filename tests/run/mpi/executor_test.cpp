// Runs under mpirun. No check ends a test early, since the other ranks would wait for this one.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "run/execute/cases.hpp"
#include "topoplan/alltoall.hpp"
#include "topoplan/error.hpp"
#include "topoplan/execute_mpi.hpp"

namespace topoplan::test {
namespace {

using Numbers = std::vector<std::uint32_t>;

class MpiExecutor : public testing::Test {
 protected:
  MpiExecutor() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  }

  /// MPI's own answer.
  [[nodiscard]] Numbers expected(Collective collective, const Numbers& input) const {
    const int count = static_cast<int>(input.size());
    const int shard = count / ranks;
    Numbers output = input;
    switch (collective) {
      case Collective::allreduce:
        MPI_Allreduce(input.data(), output.data(), count, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
        break;
      case Collective::allgather:
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_UINT32_T, output.data(), shard, MPI_UINT32_T, MPI_COMM_WORLD);
        break;
      case Collective::reducescatter:
        MPI_Reduce_scatter_block(input.data(), output.data(), shard, MPI_UINT32_T, MPI_SUM, MPI_COMM_WORLD);
        output.resize(shard);
        break;
      case Collective::broadcast:
        MPI_Bcast(output.data(), count, MPI_UINT32_T, ranks - 1, MPI_COMM_WORLD);
        break;
      case Collective::reduce:
        MPI_Reduce(input.data(), output.data(), count, MPI_UINT32_T, MPI_SUM, ranks - 1, MPI_COMM_WORLD);
        output.resize(rank == ranks - 1 ? count : 0);
        break;
      case Collective::alltoall:
        MPI_Alltoall(input.data(), shard, MPI_UINT32_T, output.data(), shard, MPI_UINT32_T, MPI_COMM_WORLD);
        break;
    }
    return output;
  }

  void check(const Plan& planned, const Numbers& input, const Numbers& answer) const {
    SCOPED_TRACE(planned.algorithm + " " + std::string(to_string(planned.collective)));
    Executor executor(planned.schedule_for(rank), MPI_COMM_WORLD);
    Numbers output = planned.collective == Collective::broadcast ? input : Numbers(answer.size());
    const std::size_t start = planned.collective == Collective::allgather ? input.size() / ranks * rank : 0;
    executor.run(input.data() + start, output.data(), ElementType::uint32);
    EXPECT_TRUE(output == answer);

    output = input;
    const bool in_place = planned.collective != Collective::reduce || rank == ranks - 1;
    executor.run(in_place ? MPI_IN_PLACE : input.data(), output.data(), ElementType::uint32);
    output.resize(answer.size());
    EXPECT_TRUE(output == answer) << "in place";
  }

  int rank = 0;
  int ranks = 0;
};

TEST_F(MpiExecutor, AgreesWithMpi) {
  std::mt19937 common(2);
  std::mt19937 own(rank);
  const Setting setting = random_fabric(common, {.ranks = static_cast<std::size_t>(ranks)});
  // The longest has more messages than a window.
  for (const int shard : {0, 3, 600'001 / ranks}) {
    Numbers input(static_cast<std::size_t>(shard) * ranks);
    std::generate(input.begin(), input.end(), std::ref(own));
    for (const Collective collective : all_collectives) {
      const Numbers answer = expected(collective, input);
      const auto plans = every_plan(setting, collective, Bytes(input.size() * 4), mpi_message_cost);
      EXPECT_FALSE(plans.empty());
      for (const Plan& planned : plans) {
        check(planned, input, answer);
      }
    }
  }
}

TEST_F(MpiExecutor, RunsUnevenBlocksAsMpiAlltoallvDoes) {
  std::mt19937 common(3);
  std::mt19937 own(rank);
  for (const std::uint32_t largest : {0U, 2U, 999U, 3'000'001U}) {
    const Setting setting = random_fabric(common, {.ranks = static_cast<std::size_t>(ranks)});
    const std::vector<Traffic> traffic = random_traffic(ranks, largest, common);
    // What this rank sends to each, and what it receives.
    std::array counts{std::vector<int>(ranks), std::vector<int>(ranks)};
    for (const auto& [from, to, bytes] : traffic) {
      counts[0][to] += std::cmp_equal(from, rank) ? static_cast<int>(bytes.count()) : 0;
      counts[1][from] += std::cmp_equal(to, rank) ? static_cast<int>(bytes.count()) : 0;
    }
    std::array starts{std::vector<int>(ranks + 1), std::vector<int>(ranks + 1)};
    for (const int side : {0, 1}) {
      std::partial_sum(counts[side].begin(), counts[side].end(), starts[side].begin() + 1);
    }
    std::vector<std::uint8_t> input(starts[0].back() + 1);
    std::generate(input.begin(), input.end(), std::ref(own));
    std::vector<std::uint8_t> answer(starts[1].back() + 1);
    std::vector<std::uint8_t> output = answer;
    MPI_Alltoallv(input.data(), counts[0].data(), starts[0].data(), MPI_BYTE, answer.data(), counts[1].data(),
                  starts[1].data(), MPI_BYTE, MPI_COMM_WORLD);
    const AlltoallPlan planned = plan_alltoall(setting.topology, traffic, {.ranks = setting.ranks});
    Executor(planned.schedule, MPI_COMM_WORLD).run(input.data(), output.data());
    EXPECT_TRUE(output == answer) << largest;
  }
}

TEST_F(MpiExecutor, RefusesAnotherNumberOfRanks) {
  EXPECT_THROW(Executor(empty_schedule(Collective::allreduce, 0, ranks + 1), MPI_COMM_WORLD), Error);
}

TEST_F(MpiExecutor, RefusesToSplitAnElement) {
  Schedule schedule = empty_schedule(Collective::allreduce, 8, ranks);
  if (ranks < 2) {
    GTEST_SKIP();
  }
  schedule.steps = {{0, 6, 1, Operation::reduce}};
  double value = 0;
  if (rank < 2) {
    EXPECT_THROW(Executor(schedule, MPI_COMM_WORLD).run(MPI_IN_PLACE, &value, ElementType::float64), Error);
  }
}

}  // namespace
}  // namespace topoplan::test

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  testing::InitGoogleTest(&argc, argv);
  const int status = RUN_ALL_TESTS();
  MPI_Finalize();
  return status;
}
