// The restricted master of column generation: over the known columns, minimise the time, given that no arc is busy for
// longer and that each pool's weights add up. A vertex of it has few columns.
#pragma once

#include <memory>
#include <set>

#include "plan/congestion/problem.hpp"

class ClpSimplex;

namespace topoplan::planner::congestion {

class MasterProgram {
 public:
  /// A small `charge_per_level` favours low trees. With a `deadline`, a path sends only until then less its latency.
  MasterProgram(CongestionProblem& problem, double charge_per_level, double deadline = infinity);
  ~MasterProgram();

  /// Times under this are no better than it.
  void set_target(double time);
  /// Taller trees stay legal, so that there is always a solution, but cost too much to be used otherwise.
  void limit_height(std::uint32_t limit);
  /// Keeps the column if it would lower the objective.
  bool consider(std::size_t number, Column column);

  /// False if the solver fails or the budget runs out.
  bool solve(Budget& budget);
  /// Goes on to the solution with the fewest hops among those that are as quick.
  bool shorten(Budget& budget);
  /// Gives the commodities the weights of the last solution.
  void adopt();

  [[nodiscard]] double time() const;
  /// Of the trees that carry weight.
  [[nodiscard]] std::uint32_t height() const;
  /// A column's cost at these prices, times its amount, is in the units of the objective.
  [[nodiscard]] const std::vector<double>& prices() const { return prices_; }
  /// What a second of latency adds to that cost, for a path of this commodity.
  [[nodiscard]] double latency_price(std::size_t number) const;

 private:
  [[nodiscard]] double sending_share(const Column& column) const;
  [[nodiscard]] double charge(const Column& column) const;
  [[nodiscard]] Column& column_of(std::size_t variable) const;
  bool admit(std::size_t number, std::size_t place);
  void add_admitted();

  CongestionProblem& problem_;
  double charge_per_level_;
  double deadline_;
  double unit_;  // Of time.
  std::unique_ptr<ClpSimplex> model_;
  std::uint32_t height_limit_ = absent;
  int arc_rows_ = 0;
  std::vector<int> arc_row_;  // Twins share one if the problem is mirrored.
  std::vector<int> pool_of_;
  std::vector<double> amounts_;  // By pool.
  std::vector<double> prices_;
  std::vector<std::pair<std::size_t, std::size_t>> variables_;  // Commodity and column, after the time itself.
  std::set<std::pair<int, std::uint64_t>> admitted_;
};

}  // namespace topoplan::planner::congestion
