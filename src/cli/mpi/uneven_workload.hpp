// One rank's buffers for an uneven alltoall, with bytes that tell where they came from.
#pragma once

#include <cstdint>
#include <vector>

#include "run/mpi/team.hpp"
#include "topoplan/execute_mpi.hpp"

namespace topoplan::cli::mpi {

class UnevenWorkload {
 public:
  /// Throws Error if a rank has more bytes than MPI_Alltoallv can count.
  UnevenWorkload(const run::mpi::Team& team, const Schedule& schedule);

  /// Makes every byte of the output wrong.
  void reset();
  void run(Executor& executor) { executor.run(input_.data(), output_.data()); }
  void run_with_mpi();
  [[nodiscard]] std::uint64_t wrong_elements() const;

 private:
  /// By peer.
  struct Layout {
    std::vector<int> counts;
    std::vector<int> starts;
  };

  const run::mpi::Team& team_;
  Layout sent_;
  Layout received_;
  std::vector<std::uint8_t> input_;
  std::vector<std::uint8_t> output_;
  std::vector<std::uint8_t> answer_;
};

}  // namespace topoplan::cli::mpi
