// The cheapest tree from a root to all ranks under any prices, exactly: Chu, Liu and Edmonds' algorithm on the cheapest
// routes between ranks. It takes no care of depth, and O(ranks^3), so it is for where Prim's rule has failed.
#pragma once

#include <span>
#include <vector>

#include "model/graph/network.hpp"
#include "model/graph/tree.hpp"

namespace topoplan::inline model::inline graph {

class Arborescences {
 public:
  Arborescences(const Network& network, std::span<const double> prices, double toll_per_hop);

  /// The root must be able to reach every rank.
  [[nodiscard]] Tree from(Rank root) const;

 private:
  std::vector<std::vector<double>> cost_;  // By sender and receiver; infinite where only a relay would do.
  std::vector<std::vector<Path>> route_;
};

}  // namespace topoplan::inline model::inline graph
