#include "plan/congestion/master_program.hpp"

#include <ClpSimplex.hpp>
#include <algorithm>
#include <numeric>

#include "base/interruption.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {

MasterProgram::MasterProgram(CongestionProblem& problem, double charge_per_level, double deadline)
    : problem_(problem),
      charge_per_level_(charge_per_level),
      deadline_(deadline),
      unit_(deadline < infinity ? deadline : problem.bound().seconds_per_byte),
      model_(std::make_unique<ClpSimplex>()),
      prices_(problem.network().arcs().size()) {
  const Network& network = problem.network();
  std::vector<double> busy_anyway;
  for (ArcIndex arc = 0; arc < prices_.size(); ++arc) {
    arc_row_.push_back(problem.mirrored() && network.twin(arc) < arc ? arc_row_[network.twin(arc)] : arc_rows_++);
    busy_anyway.resize(arc_rows_);
    double& busy = busy_anyway[arc_row_[arc]];
    busy = std::max(busy, problem.background()[arc] / network.arc(arc).capacity / unit_);
  }
  for (const Commodity& commodity : problem.commodities()) {
    amounts_.resize(amounts_.size() + (commodity.pooled ? 0 : 1));
    amounts_.back() += commodity.amount;
    pool_of_.push_back(static_cast<int>(amounts_.size()) - 1);
    for (std::size_t place = 0; place < commodity.columns.size(); ++place) {
      admit(pool_of_.size() - 1, place);
    }
  }
  model_->setLogLevel(0);
  model_->resize(arc_rows_ + static_cast<int>(amounts_.size()), 0);
  for (int row = 0; row < model_->numberRows(); ++row) {
    model_->setRowBounds(row, row < arc_rows_ ? -COIN_DBL_MAX : 1, row < arc_rows_ ? -busy_anyway[row] : 1);
  }
  std::vector<int> rows(arc_rows_);
  std::iota(rows.begin(), rows.end(), 0);
  model_->addColumn(arc_rows_, rows.data(), std::vector(rows.size(), -1.0).data(), 0, COIN_DBL_MAX, 1);
}

MasterProgram::~MasterProgram() = default;

void MasterProgram::set_target(double time) { model_->setColumnLower(0, time / unit_); }

void MasterProgram::limit_height(std::uint32_t limit) {
  height_limit_ = limit;
  for (int variable = 1; variable < model_->numberColumns(); ++variable) {
    model_->setObjectiveCoefficient(variable, charge(column_of(variable - 1)));
  }
}

bool MasterProgram::consider(std::size_t number, Column column) {
  Commodity& commodity = problem_.commodities()[number];
  const int pool = pool_of_[number];
  const double cost = problem_.cost(commodity, column, prices_) * amounts_[pool] + charge(column);
  const double worth = model_->dualRowSolution()[arc_rows_ + pool] * sending_share(column);
  const double least_gain = thresholds::least_reduced_cost / static_cast<double>(amounts_.size());
  if (column.tree.edge_count() == 0 || cost >= worth - least_gain) {
    return false;
  }
  commodity.columns.push_back(std::move(column));
  const bool is_new = admit(number, commodity.columns.size() - 1);
  if (!is_new) {
    commodity.columns.pop_back();
  }
  return is_new;
}

bool MasterProgram::solve(Budget& budget) {
  allow_interruption();
  add_admitted();
  const double per_pivot = thresholds::work_per_pivot_entry * model_->getNumElements() +
                           thresholds::work_per_pivot_row * model_->numberRows();
  const double pivots = std::min(budget.left() / per_pivot - thresholds::setup_pivots, thresholds::most_pivots);
  if (pivots < 1) {
    budget.spend(static_cast<std::uint64_t>(std::max(0.0, budget.left() + 1)));
    return false;
  }
  model_->setMaximumIterations(static_cast<int>(pivots) + 1);
  model_->primal();
  const double pivots_taken = model_->numberIterations() + thresholds::setup_pivots;
  budget.spend(static_cast<std::uint64_t>(thresholds::work_per_solve + pivots_taken * per_pivot));
  for (ArcIndex arc = 0; arc < prices_.size(); ++arc) {
    const double dual = std::max(0.0, -model_->dualRowSolution()[arc_row_[arc]]) / (problem_.mirrored() ? 2 : 1);
    prices_[arc] = dual / problem_.network().arc(arc).capacity / unit_;
  }
  return model_->isProvenOptimal();
}

bool MasterProgram::shorten(Budget& budget) {
  model_->setColumnUpper(0, model_->getColSolution()[0] * (1 + 1e-9));
  for (int variable = 1; variable < model_->numberColumns(); ++variable) {
    model_->setObjectiveCoefficient(variable, static_cast<double>(column_of(variable - 1).tree.arcs().size()));
  }
  return solve(budget);
}

void MasterProgram::adopt() {
  for (Commodity& commodity : problem_.commodities()) {
    for (Column& column : commodity.columns) {
      column.weight = 0;
    }
  }
  for (int variable = 1; variable < model_->numberColumns(); ++variable) {
    const double part = model_->getColSolution()[variable];
    const double amount = amounts_[pool_of_[variables_[variable - 1].first]];
    column_of(variable - 1).weight = part > thresholds::negligible_weight ? part * amount : 0;
  }
}

double MasterProgram::time() const { return model_->getColSolution()[0] * unit_; }

std::uint32_t MasterProgram::height() const {
  std::uint32_t tallest = 0;
  for (int variable = 1; variable < model_->numberColumns(); ++variable) {
    const bool used = model_->getColSolution()[variable] > thresholds::negligible_weight;
    tallest = std::max(tallest, used ? column_of(variable - 1).tree.height() : 0);
  }
  return tallest;
}

double MasterProgram::latency_price(std::size_t number) const {
  return std::max(0.0, model_->dualRowSolution()[arc_rows_ + pool_of_[number]]) / amounts_[pool_of_[number]] /
         deadline_;
}

double MasterProgram::sending_share(const Column& column) const {
  return deadline_ == infinity ? 1 : 1 - total_latency(problem_.network(), column.tree.arcs()) / deadline_;
}

double MasterProgram::charge(const Column& column) const {
  const std::uint32_t height = column.tree.height();
  return (height > height_limit_ ? 1 : charge_per_level_ * height) / static_cast<double>(amounts_.size());
}

Column& MasterProgram::column_of(std::size_t variable) const {
  return problem_.commodities()[variables_[variable].first].columns[variables_[variable].second];
}

bool MasterProgram::admit(std::size_t number, std::size_t place) {
  const std::uint64_t fingerprint = problem_.commodities()[number].columns[place].fingerprint;
  const bool is_new = admitted_.emplace(pool_of_[number], fingerprint).second;
  if (is_new) {
    variables_.emplace_back(number, place);
  }
  return is_new;
}

void MasterProgram::add_admitted() {
  const Network& network = problem_.network();
  std::vector<CoinBigIndex> starts{0};
  std::vector<int> rows;
  std::vector<double> entries;
  std::vector<double> uppers;
  std::vector<double> charges;
  std::vector<double> by_row(arc_rows_);
  for (std::size_t variable = model_->numberColumns() - 1; variable < variables_.size(); ++variable) {
    const std::size_t number = variables_[variable].first;
    const Column& column = column_of(variable);
    const double sending = sending_share(column);
    const bool in_time = sending > thresholds::negligible_weight;
    const double amount = amounts_[pool_of_[number]] / (problem_.mirrored() ? 2 : 1) / (in_time ? sending : 1);
    problem_.for_each_arc(problem_.commodities()[number], column, [&](ArcIndex arc) {
      if (by_row[arc_row_[arc]] == 0) {
        rows.push_back(arc_row_[arc]);
      }
      by_row[arc_row_[arc]] += amount / network.arc(arc).capacity / unit_;
    });
    while (entries.size() < rows.size()) {
      entries.push_back(std::exchange(by_row[rows[entries.size()]], 0));
    }
    rows.push_back(arc_rows_ + pool_of_[number]);
    entries.push_back(1);
    starts.push_back(static_cast<CoinBigIndex>(rows.size()));
    uppers.push_back(in_time ? COIN_DBL_MAX : 0);
    charges.push_back(charge(column));
  }
  if (!charges.empty()) {
    model_->addColumns(static_cast<int>(charges.size()), nullptr, uppers.data(), charges.data(), starts.data(),
                       rows.data(), entries.data());
  }
}

}  // namespace topoplan::planner::congestion
