// Column generation on the linear program: minimise the time, given that no arc is busy for longer and that each
// range's weights add up. A vertex of it has few trees, and a small charge for height makes them the shallow ones.
#include <ClpSimplex.hpp>
#include <algorithm>
#include <set>

#include "collective/packing.hpp"
#include "graph/arborescence.hpp"
#include "topology/interruption.hpp"

namespace topoplan {
namespace {

constexpr double charge_per_level = 2e-4;

class Program {
 public:
  /// Times are in units of `time_scale`.
  Program(Packing& packing, double time_scale) : packing_(packing), network_(packing.network()) {
    const auto& demands = packing.demands();
    for (ArcIndex arc = 0; arc < network_.arcs().size(); ++arc) {
      const bool as_twin = packing.goal() == Goal::there_and_back && network_.twin(arc) < arc;
      arc_row_.push_back(as_twin ? -1 : arc_rows_++);
      slowness_.push_back(1 / network_.arc(arc).capacity / time_scale);
    }
    for (std::size_t demand = 0; demand < demands.size(); ++demand) {
      if (demand == 0 || demands[demand - 1].shard != demands[demand].shard) {
        amounts_.push_back(0);
      }
      amounts_.back() += demands[demand].amount;
      range_of_.push_back(static_cast<int>(amounts_.size()) - 1);
    }
    model_.setLogLevel(0);
    model_.resize(arc_rows_ + static_cast<int>(amounts_.size()), 0);
    for (int row = 0; row < model_.numberRows(); ++row) {
      model_.setRowBounds(row, row < arc_rows_ ? -COIN_DBL_MAX : 1, row < arc_rows_ ? 0 : 1);
    }
    for (int row = 0; row < arc_rows_; ++row) {
      add_entry(row, -1);
    }
    end_column(1);
    for (std::size_t demand = 0; demand < demands.size(); ++demand) {
      for (std::size_t column = 0; column < demands[demand].columns.size(); ++column) {
        admit(demand, column);
      }
    }
  }

  /// False if the solver fails, and then the weights stay as they were.
  bool solve(Budget& budget) {
    allow_interruption();
    const std::vector<double> zeros(charges_.size());
    const std::vector<double> unlimited(charges_.size(), COIN_DBL_MAX);
    model_.addColumns(static_cast<int>(charges_.size()), zeros.data(), unlimited.data(), charges_.data(),
                      starts_.data(), rows_.data(), values_.data());
    charges_.clear();
    rows_.clear();
    values_.clear();
    starts_.assign(1, 0);
    model_.primal();
    budget.spend((model_.numberIterations() + 20ULL) * (model_.getNumElements() / 2 + 10ULL * model_.numberRows()));
    if (!model_.isProvenOptimal()) {
      return false;
    }
    for (Demand& demand : packing_.demands()) {
      for (Column& column : demand.columns) {
        column.weight = 0;
      }
    }
    for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
      const auto [demand, column] = variables_[variable];
      const double part = std::max(0.0, model_.primalColumnSolution()[variable + 1]);
      packing_.demands()[demand].columns[column].weight = part * amounts_[range_of_[demand]];
    }
    return true;
  }

  [[nodiscard]] double time() const { return model_.primalColumnSolution()[0]; }

  /// A column's cost at these prices, times its range's amount, is in the units of the objective.
  [[nodiscard]] std::vector<double> prices() const {
    std::vector<double> prices;
    for (ArcIndex arc = 0; arc < arc_row_.size(); ++arc) {
      const int row = arc_row_[arc] >= 0 ? arc_row_[arc] : arc_row_[network_.twin(arc)];
      const double halved = packing_.goal() == Goal::there_and_back ? 0.5 : 1;
      prices.push_back(std::max(0.0, -model_.dualRowSolution()[row]) * slowness_[arc] * halved);
    }
    return prices;
  }

  /// Of the trees that carry weight.
  [[nodiscard]] std::uint32_t height() const {
    std::uint32_t tallest = 0;
    for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
      const bool used = model_.primalColumnSolution()[variable + 1] > 1e-6;
      tallest = std::max(tallest, used ? column_of(variable).tree.height() : 0);
    }
    return tallest;
  }

  [[nodiscard]] std::uint32_t height_limit() const { return height_limit_; }
  /// Taller trees stay legal, so that there is always a solution, but cost too much to be used otherwise.
  void limit_height(std::uint32_t limit) {
    height_limit_ = limit;
    for (std::size_t variable = 0; variable < variables_.size(); ++variable) {
      model_.setObjectiveCoefficient(static_cast<int>(variable) + 1, charge(column_of(variable)));
    }
  }

  /// Keeps the column if it would lower the objective.
  bool consider(std::size_t demand, Column column, std::span<const double> prices) {
    if (column.uses.empty()) {
      return false;
    }
    const int range = range_of_[demand];
    const double cost = column.cost(prices) * amounts_[range] + charge(column);
    if (cost >= model_.dualRowSolution()[arc_rows_ + range] - 1e-6 * amounts_[range]) {
      return false;
    }
    auto& columns = packing_.demands()[demand].columns;
    columns.push_back(std::move(column));
    return admit(demand, columns.size() - 1);
  }

 private:
  [[nodiscard]] double charge(const Column& column) const {
    const std::uint32_t height = column.tree.height();
    return (height > height_limit_ ? 1 : charge_per_level * height) / static_cast<double>(amounts_.size());
  }

  [[nodiscard]] const Column& column_of(std::size_t variable) const {
    return packing_.demands()[variables_[variable].first].columns[variables_[variable].second];
  }

  void add_entry(int row, double value) {
    rows_.push_back(row);
    values_.push_back(value);
  }

  void end_column(double charge) {
    starts_.push_back(static_cast<CoinBigIndex>(rows_.size()));
    charges_.push_back(charge);
  }

  bool admit(std::size_t demand, std::size_t number) {
    const Column& column = packing_.demands()[demand].columns[number];
    const int range = range_of_[demand];
    if (!admitted_.emplace(range, column.fingerprint).second) {
      return false;
    }
    for (const Use& use : column.uses) {
      if (arc_row_[use.arc] >= 0) {
        add_entry(arc_row_[use.arc], use.times * slowness_[use.arc] * amounts_[range]);
      }
    }
    add_entry(arc_rows_ + range, 1);
    end_column(charge(column));
    variables_.emplace_back(demand, number);
    return true;
  }

  Packing& packing_;
  const Network& network_;
  ClpSimplex model_;
  std::uint32_t height_limit_ = absent;
  int arc_rows_ = 0;
  std::vector<int> arc_row_;  // -1 for an arc whose twin stands for it.
  std::vector<double> slowness_;
  std::vector<int> range_of_;
  std::vector<double> amounts_;
  std::vector<std::pair<std::size_t, std::size_t>> variables_;  // Demand and column, after the time itself.
  std::set<std::pair<int, std::uint64_t>> admitted_;
  // Columns that the solver has not yet been given.
  std::vector<CoinBigIndex> starts_{0};
  std::vector<int> rows_;
  std::vector<double> values_;
  std::vector<double> charges_;
};

bool is_small(Packing& packing) {
  constexpr double most_effort = 3e7;
  double entries = 0;
  for (const Demand& demand : packing.demands()) {
    for (const Column& column : demand.columns) {
      entries += static_cast<double>(column.uses.size());
    }
  }
  return entries * static_cast<double>(packing.network().arcs().size() + packing.demands().size()) <= most_effort;
}

/// Prim's rule can miss the cheapest tree where the prices differ by direction.
bool offer_exact_trees(Packing& packing, Program& program, std::span<const double> prices, Budget& budget) {
  if (packing.goal() != Goal::from_root && packing.goal() != Goal::from_every_rank) {
    return false;
  }
  const Network& network = packing.network();
  const Arborescences exact(network, prices, charge_per_level / packing.deliveries() / 16);
  const std::size_t roots = packing.goal() == Goal::from_root ? 1 : network.rank_count();
  budget.spend((roots * 20 + 100) * network.rank_count() * network.rank_count());
  bool improvable = false;
  for (std::size_t demand = 0; demand < roots; ++demand) {
    const Rank root = network.rank_of(packing.demands()[demand].source);
    improvable = program.consider(demand, packing.column_of(exact.from(root)), prices) || improvable;
  }
  return improvable;
}

/// Tolls from slight to heavy give trees from cheap to shallow.
bool offer_trees(Packing& packing, Program& program, std::span<const double> prices, Budget& budget) {
  const std::size_t offers = packing.goal() == Goal::from_root ? 1 : packing.demands().size();
  const double slight = charge_per_level / packing.deliveries();
  bool improvable = false;
  for (const double weight :
       program.height_limit() == absent ? std::vector{1.0} : std::vector{1.0, 300.0, 1500.0, 6000.0}) {
    for (std::size_t demand = 0; demand < offers; ++demand) {
      Column column = packing.cheapest(demand, prices, {slight, slight * weight, program.height_limit()}, budget);
      improvable = program.consider(demand, std::move(column), prices) || improvable;
    }
  }
  return improvable;
}

/// Lowers the tallest tree a level at a time, for as long as that costs next to nothing.
void flatten(Packing& packing, Program& program, Budget& budget) {
  constexpr int most_rounds = 24;
  constexpr double most_work = 3e7;
  const double reserve = std::max(0.0, budget.left() - most_work);
  const double acceptable = program.time() * 1.001;
  for (std::uint32_t height = program.height(); height > 1; height = program.height()) {
    program.limit_height(height - 1);
    bool lowered = false;
    for (int round = 0; program.solve(budget); ++round) {
      lowered = program.height() < height && program.time() <= acceptable;
      if (lowered || round == most_rounds || !budget.covers(reserve) ||
          !offer_trees(packing, program, program.prices(), budget)) {
        break;
      }
    }
    if (!lowered) {
      program.limit_height(height);
      program.solve(budget);
      return;
    }
  }
}

}  // namespace

void polish(Packing& packing, Bound& bound, Budget& budget) {
  constexpr int most_rounds = 200;
  if (budget.exhausted() || !is_small(packing)) {
    return;
  }
  const double scale = bound.seconds_per_byte;
  Program program(packing, scale);
  for (int round = 0;; ++round) {
    if (!program.solve(budget)) {
      return;
    }
    const std::vector<double> prices = program.prices();
    packing.certify(prices, bound, budget);
    if (program.time() * scale <= bound.seconds_per_byte * (1 + 1e-6) || round == most_rounds || budget.exhausted() ||
        !(offer_trees(packing, program, prices, budget) || offer_exact_trees(packing, program, prices, budget))) {
      break;
    }
  }
  if (packing.goal() != Goal::between_pairs) {
    flatten(packing, program, budget);
  }
}

}  // namespace topoplan
