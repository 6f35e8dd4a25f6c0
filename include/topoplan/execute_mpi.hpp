// Runs a schedule over MPI point-to-point messages. Link topoplan::mpi.
//
//   const Plan best = plan(topology, {.size = 8_MiB, .aggregation = false, .profile = Profile::mpi});
//   Executor allreduce(best.schedule_for(rank), communicator);
//   allreduce.run(input, output, ElementType::float32, Reduction::sum);
#pragma once

#include <mpi.h>

#include <memory>

#include "topoplan/plan.hpp"
#include "topoplan/reduction.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan {

/// One rank's part in one collective of one size. It calls MPI only by the PMPI_ names.
class Executor {
 public:
  /// Takes a valid schedule, whole or this rank's share. Rank r of the communicator plays `schedule.ranks[r]`.
  /// The communicator is borrowed, and must carry no other point-to-point messages: pass a duplicate. Executors may
  /// share one if they run one at a time. Nothing is sent here, nor is MPI called on destruction.
  /// Throws Error if the numbers of ranks differ, or if a step ends at an aggregating switch.
  Executor(const Schedule& schedule, MPI_Comm communicator);
  Executor(Executor&& other) noexcept;
  Executor& operator=(Executor&& other) noexcept;
  ~Executor();

  /// Every rank calls this. The buffers are in host memory, and are laid out as for MPI_Allreduce, MPI_Allgather,
  /// MPI_Reduce_scatter_block, MPI_Reduce and MPI_Alltoall, with `send` = MPI_IN_PLACE where they allow it. A broadcast
  /// uses only `receive`. Collectives that only move bytes ignore `type` and `reduction`. An uneven alltoall is laid
  /// out as for MPI_Alltoallv with no gaps between the blocks, and is not run in place. Every run gives the same bits,
  /// and in a planned allreduce so does every rank. Throws Error if MPI returns one or, before sending anything, if
  /// this rank's steps would split an element.
  void run(const void* send, void* receive, ElementType type = ElementType::uint8,
           Reduction reduction = Reduction::sum);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace topoplan
