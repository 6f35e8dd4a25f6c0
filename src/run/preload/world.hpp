// What all ranks of MPI_COMM_WORLD agree on at the start, so that no communicator has to ask again.
#pragma once

#include <mpi.h>

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "run/preload/seating.hpp"

namespace topoplan::run::preload {

class World {
 public:
  /// Collective. Reads the environment and the topology. Null, on every rank, if all calls are to be left to MPI.
  static std::unique_ptr<World> join();

  /// `job` has the host of each rank.
  World(Placement job, bool always);

  /// The host of each rank. Nothing if one is unknown, or belongs to another world.
  [[nodiscard]] std::optional<std::vector<NodeIndex>> hosts_of(MPI_Comm comm) const;
  /// For this process as `rank` of a communicator on these hosts. Throws Error if they cannot reach each other.
  [[nodiscard]] std::shared_ptr<Seating> seating(const std::vector<NodeIndex>& hosts, int rank) const;
  /// Whether plans run even where no gain is expected.
  [[nodiscard]] bool always() const { return always_; }

 private:
  Placement job_;
  bool always_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::vector<NodeIndex>, int>, std::shared_ptr<Seating>> seatings_;
};

bool on_one_host(const std::vector<NodeIndex>& hosts);

}  // namespace topoplan::run::preload
