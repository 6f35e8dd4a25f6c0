// The bytes of a plan without its order: one message to each peer, all at once.
//
// Its time is the links' alone. A plan's own also has its chains of small messages, which busy processors slow down.
#pragma once

#include <mpi.h>

#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan::run::preload {

class Traffic {
 public:
  Traffic(const Schedule& share, int rank);

  /// Collective, on a communicator that carries nothing else at the time.
  void run(MPI_Comm comm);

 private:
  // In words, for each rank.
  std::vector<std::size_t> sent_;
  std::vector<std::size_t> received_;
  std::vector<std::uint64_t> source_;
  std::vector<std::uint64_t> sink_;
};

}  // namespace topoplan::run::preload
