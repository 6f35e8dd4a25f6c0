// How fast MPI may be without knowing the network: as a perfectly pipelined ring through the ranks in order, or as
// recursive halving.
#pragma once

#include <vector>

#include "model/graph/network.hpp"
#include "run/preload/hosts.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::run::preload {

class Rival {
 public:
  /// Throws Error if some rank has no route to the next.
  explicit Rival(const Placement& placement);

  [[nodiscard]] double seconds(Collective collective, Bytes size, std::size_t root) const;
  /// The same in constant time, with the ring left whole where a root would cut it.
  [[nodiscard]] double rough_seconds(Collective collective, Bytes size) const;
  /// For a reduction.
  [[nodiscard]] double halving_seconds(Collective collective, Bytes size) const;
  /// An estimate for an allreduce of a few bytes.
  [[nodiscard]] double vote_seconds() const { return vote_seconds_; }

 private:
  /// On the busiest link, when every rank but `silent` sends to the next.
  [[nodiscard]] double seconds_per_byte(std::size_t silent) const;

  std::vector<Arc> arcs_;
  std::vector<Path> to_next_;
  double ring_seconds_per_byte_ = 0;
  double halving_seconds_per_byte_ = 0;
  double vote_seconds_ = 0;
};

}  // namespace topoplan::run::preload
