// The packing problem: give each demand weighted trees (or paths), so that the busiest link finishes soonest.
//
// balance() comes near the optimum on a fabric of any size, and polish() makes the answer exact and sparse on a small
// one. Both work by putting prices on the arcs, and prices also prove bounds.
#pragma once

#include <span>
#include <vector>

#include "collective/bounds.hpp"
#include "collective/budget.hpp"
#include "collective/forest.hpp"
#include "graph/cheap_trees.hpp"

namespace topoplan {

enum class Goal : std::uint8_t {
  from_every_rank,  ///< Each rank's shard to all.
  from_root,
  there_and_back,  ///< Allreduce on a symmetric network: sums go up a tree with any root, and come down it again.
  between_pairs,
};

struct Use {
  ArcIndex arc;
  float times;
};

struct Column {
  Tree tree;
  std::vector<Use> uses;  ///< By arc.
  std::uint64_t fingerprint = 0;
  double weight = 0;  ///< A share of the collective's size.

  [[nodiscard]] double cost(std::span<const double> prices) const;
};

struct Demand {
  NodeIndex source;
  NodeIndex target;     ///< `absent` for all ranks.
  std::uint64_t shard;  ///< As in TreeSet. Demands for the same range are neighbours, and may trade weight in the end.
  double amount;
  std::vector<Column> columns{};
};

class Packing {
 public:
  Packing(const Network& network, Goal goal, Rank root);

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] Goal goal() const { return goal_; }
  [[nodiscard]] std::vector<Demand>& demands() { return demands_; }
  /// The bytes that all demands deliver, for each byte of the collective's size.
  [[nodiscard]] double deliveries() const;

  /// Call for the demands in order: paths from one source share one search.
  Column cheapest(std::size_t demand, std::span<const double> prices, CheapTrees::Tolls tolls, Budget& budget);
  /// Raises `bound` to what these prices prove, where cuts are not the whole story.
  void certify(std::vector<double> prices, Bound& bound, Budget& budget);

  /// Takes the columns that carry weight.
  std::vector<TreeSet> harvest();
  [[nodiscard]] Column column_of(Tree tree) const;

 private:
  const Network& network_;
  Goal goal_;
  CheapTrees trees_;
  std::vector<Demand> demands_;
};

/// Stops at `tolerance` above `bound`, which it may raise.
void balance(Packing& packing, double tolerance, Bound& bound, Budget& budget);

/// Does nothing if the linear program would be large.
void polish(Packing& packing, Bound& bound, Budget& budget);

/// Roughly the work after which packing has something to show.
double least_packing_work(const Job& job);

/// The recipe that runs both, and may raise `bound`. It refers to its arguments.
Recipe packing_recipe(const Job& job, Bound& bound, Budget& budget);

}  // namespace topoplan
