// One rank's buffers for one collective on floats, with inputs whose right result is known.
#pragma once

#include <cstdint>
#include <vector>

#include "run/mpi/team.hpp"
#include "topoplan/execute_mpi.hpp"

namespace topoplan::cli::mpi {

class Workload {
 public:
  /// The size must be one of usable_sizes.
  Workload(const run::mpi::Team& team, Collective collective, Bytes size, int root);

  /// Wipes the output, so that an earlier run's result cannot pass for the next one's.
  void reset();
  void run(Executor& executor);
  void run_with_mpi();
  [[nodiscard]] std::uint64_t wrong_elements() const;

 private:
  [[nodiscard]] float expected(std::size_t place) const;

  const run::mpi::Team& team_;
  Collective collective_;
  int root_;
  std::size_t count_;
  std::size_t shard_;
  std::vector<float> input_;
  std::vector<float> output_;
};

}  // namespace topoplan::cli::mpi
