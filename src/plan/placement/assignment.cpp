// Annealing finds good permutations; crossing them and annealing the children leaves the valleys that trap it.
#include "topoplan/assignment.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/interruption.hpp"
#include "base/random.hpp"
#include "plan/placement/swap_table.hpp"

namespace topoplan {

using namespace planner::placement;

namespace {

constexpr double max_seconds = 1e6;
constexpr double max_entry = 1e140;  // Sums of products stay finite.
constexpr double steps_per_second = 1.2e9;

constexpr int stage_doublings = 5;
constexpr std::size_t stages = 1U << stage_doublings;
constexpr std::size_t luck_offsets = 4096;

// Tuned on QAPLIB. Uniformly random instances like a cool start; those with a few heavy flows need a hot one.
constexpr double hottest_share = 0.22;
constexpr double coldest_share = 0.12;
constexpr std::uint64_t fewest_runs = 16;
constexpr std::uint64_t run_steps_per_cube = 60;  // An annealing run's length, over the size cubed.
constexpr std::size_t child_first_stages = 20;    // A child starts at any of these, so some keep more than others.
constexpr std::size_t failures_per_member = 4;

void check_matrix(const SquareMatrix& matrix, std::size_t size, char name) {
  if (matrix.size() != size) {
    throw Error(fmt::format("the matrices differ in size: {} and {} rows", size, matrix.size()));
  }
  for (std::size_t row = 0; row < size; ++row) {
    if (matrix[row].size() != size) {
      throw Error(fmt::format("matrix {} is not square: it has {} rows, and row {} has {} entries", name, size, row,
                              matrix[row].size()));
    }
    for (const double entry : matrix[row]) {
      if (!(std::abs(entry) <= max_entry)) {
        throw Error(fmt::format("row {} of matrix {} holds {}, not a number within {}", row, name, entry, max_entry));
      }
    }
  }
}

/// Exponentially distributed with mean 1, from sums alone: logarithms differ between math libraries.
std::vector<double> exponential_samples(std::size_t count, Random& random) {
  std::vector<double> samples;
  double sum = 0;
  for (std::size_t left = count; left > 0; --left) {
    samples.push_back(sum += 1 / static_cast<double>(left));
  }
  random.shuffle(samples);
  return samples;
}

class AssignmentSearch {
 public:
  AssignmentSearch(const SquareMatrix& a, const SquareMatrix& b, const AssignmentOptions& options)
      : a_(&a),
        b_(&b),
        size_(a.size()),
        budget_(static_cast<std::uint64_t>(options.seconds * steps_per_second)),
        random_(options.seed),
        luck_(exponential_samples(luck_offsets + size_ + SwapTable::lanes, random_)),
        table_(a, b),
        best_(priced(identity())) {}

  Assignment run() {
    if (size_ < 2) {
      return best_;
    }
    table_.start_from(shuffled());
    descend();
    keep(table_.permutation());
    choose_temperatures();

    const std::uint64_t run_steps = std::min(budget_ / fewest_runs, run_steps_per_cube * size_ * size_ * size_);
    const double runs = static_cast<double>(budget_) / static_cast<double>(run_steps + 1);
    const auto members = static_cast<std::size_t>(std::clamp(0.7 * std::sqrt(runs), 2.0, 30.0));
    while (!spent()) {
      evolve(members, run_steps / stages);
    }
    return best_;
  }

 private:
  [[nodiscard]] bool spent() const { return table_.steps() >= budget_; }

  [[nodiscard]] Permutation identity() const {
    Permutation permutation(size_);
    std::iota(permutation.begin(), permutation.end(), 0);
    return permutation;
  }

  Permutation shuffled() {
    Permutation permutation = identity();
    random_.shuffle(permutation);
    return permutation;
  }

  [[nodiscard]] Assignment priced(const Permutation& permutation) const {
    double cost = 0;
    for (std::size_t i = 0; i < size_; ++i) {
      for (std::size_t j = 0; j < size_; ++j) {
        cost += (*a_)[i][j] * (*b_)[permutation[i]][permutation[j]];
      }
    }
    return {permutation, cost};
  }

  Assignment keep(const Permutation& permutation) {
    Assignment found = priced(permutation);
    if (found.fun < best_.fun) {
      best_ = found;
    }
    return found;
  }

  /// Offers every swap once, or until the table's steps reach `limit`. Returns whether any was made.
  bool sweep(double temperature, std::uint64_t limit) {
    allow_interruption();
    bool moved = false;
    for (std::size_t rows = 0; rows < size_ && table_.steps() < limit; ++rows) {
      row_ = row_ + 1 < size_ ? row_ + 1 : 0;
      const double* luck = &luck_[random_.below(luck_offsets)];
      for (std::size_t s = row_; const auto found = table_.find_swap(row_, s + 1, temperature, luck);) {
        s = *found;
        above_lowest_ += table_.change(row_, s);
        table_.swap(row_, s);
        moved = true;
        if (above_lowest_ < 0) {
          above_lowest_ = 0;
          lowest_ = table_.permutation();
        }
      }
    }
    return moved;
  }

  void descend() {
    while (sweep(0, budget_)) {
    }
  }

  /// The table is at a local minimum. The hottest stage climbs its typical walls, the coldest hardly its lowest.
  void choose_temperatures() {
    std::vector<double> walls;
    for (std::size_t r = 0; r < size_; ++r) {
      for (std::size_t s = r + 1; s < size_; ++s) {
        if (const double wall = std::abs(table_.change(r, s)); wall > table_.noise()) {
          walls.push_back(wall);
        }
      }
    }
    if (walls.empty()) {
      walls.push_back(1);
    }
    std::sort(walls.begin(), walls.end());
    const double hottest =
        hottest_share * std::accumulate(walls.begin(), walls.end(), 0.0) / static_cast<double>(walls.size());
    const double coldest = std::min(hottest / 2, coldest_share * walls[walls.size() / size_]);
    double cooling = coldest / hottest;
    for (int root = 0; root < stage_doublings; ++root) {
      cooling = std::sqrt(cooling);
    }
    for (temperatures_ = {hottest}; temperatures_.size() < stages;) {
      temperatures_.push_back(temperatures_.back() * cooling);
    }
  }

  Assignment anneal(const Permutation& start, std::size_t first_stage, std::uint64_t stage_steps) {
    table_.start_from(start);
    lowest_ = start;
    above_lowest_ = 0;
    for (std::size_t stage = first_stage; stage < stages; ++stage) {
      const std::uint64_t limit = std::min(budget_, table_.steps() + stage_steps);
      while (sweep(temperatures_[stage], limit)) {
      }
    }
    descend();
    return keep(lowest_);
  }

  /// Each row takes its column from either parent where that is still free, and any free one otherwise.
  Permutation cross(const Permutation& mother, const Permutation& father) {
    Permutation child(size_, size_);
    std::vector<bool> used(size_);
    for (const std::size_t row : shuffled()) {
      const bool mother_first = random_.below(2) == 0;
      for (const std::size_t column : {(mother_first ? mother : father)[row], (mother_first ? father : mother)[row]}) {
        if (child[row] == size_ && !used[column]) {
          child[row] = column;
          used[column] = true;
        }
      }
    }
    Permutation unused = shuffled();
    std::erase_if(unused, [&](std::size_t column) { return used[column]; });
    for (std::size_t& column : child) {
      if (column == size_) {
        column = unused.back();
        unused.pop_back();
      }
    }
    return child;
  }

  /// Breeds a new population until it stops improving.
  void evolve(std::size_t members, std::uint64_t stage_steps) {
    std::vector<Assignment> population;
    while (population.size() < members && !spent()) {
      population.push_back(anneal(shuffled(), 0, stage_steps));
    }
    for (std::size_t failures = 0; failures < failures_per_member * members && !spent(); ++failures) {
      const std::size_t mother = random_.below(members);
      const std::size_t father = (mother + 1 + random_.below(members - 1)) % members;
      const Permutation start = cross(population[mother].col_ind, population[father].col_ind);
      Assignment child = anneal(start, random_.below(child_first_stages), stage_steps);
      Assignment& worst = *std::max_element(population.begin(), population.end(),
                                            [](const Assignment& x, const Assignment& y) { return x.fun < y.fun; });
      const auto same_cost = [&](const Assignment& member) { return member.fun == child.fun; };
      if (child.fun < worst.fun && std::none_of(population.begin(), population.end(), same_cost)) {
        worst = std::move(child);
        failures = 0;
      }
    }
  }

  const SquareMatrix* a_;
  const SquareMatrix* b_;
  std::size_t size_;
  std::uint64_t budget_;
  Random random_;
  std::vector<double> luck_;
  SwapTable table_;
  Assignment best_;
  std::vector<double> temperatures_;
  std::size_t row_ = 0;  // Where the last sweep stopped.
  Permutation lowest_;   // Of this annealing run.
  double above_lowest_ = 0;
};

}  // namespace

Assignment quadratic_assignment(const SquareMatrix& a, const SquareMatrix& b, const AssignmentOptions& options) {
  if (a.size() > max_assignment_size) {
    throw Error(fmt::format("a dense assignment can have at most {} rows, not {}", max_assignment_size, a.size()));
  }
  check_matrix(a, a.size(), 'A');
  check_matrix(b, a.size(), 'B');
  if (!(options.seconds >= 0 && options.seconds <= max_seconds)) {
    throw Error(fmt::format("seconds must be from 0 to {}, not {}", max_seconds, options.seconds));
  }
  return AssignmentSearch(a, b, options).run();
}

}  // namespace topoplan
