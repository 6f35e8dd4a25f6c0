// A permutation in a dense assignment problem, and what each swap of two rows' columns would do to its cost.
//
// Entry [i][j] of the table is what row i would cost in the place of row j, all others staying. Four entries price a
// swap, and making one changes the table by an outer product. Both run on vectors whose lanes are never summed, so
// every processor rounds alike.
#pragma once

#include <cstdint>
#include <new>
#include <optional>
#include <vector>

#include "topoplan/assignment.hpp"

namespace topoplan::planner::placement {

using Permutation = std::vector<std::size_t>;

/// A vector that straddles two cache lines takes twice as long to store.
template <typename T>
struct CacheAligned {
  using value_type = T;
  static constexpr std::align_val_t line{64};

  T* allocate(std::size_t count) { return static_cast<T*>(::operator new(count * sizeof(T), line)); }
  void deallocate(T* memory, std::size_t /*count*/) { ::operator delete(memory, line); }
  bool operator==(const CacheAligned&) const = default;
};

class SwapTable {
 public:
  static constexpr std::size_t lanes = 4;
  /// Rows padded with zeros to whole vectors.
  using Padded = std::vector<double, CacheAligned<double>>;

  SwapTable(const SquareMatrix& a, const SquareMatrix& b);

  /// Computes the table afresh, which also drops the rounding errors that swaps have left in it.
  void start_from(const Permutation& permutation);
  [[nodiscard]] double change(std::size_t r, std::size_t s) const;
  /// The first s from `first` on whose swap with r changes the cost, by less than `temperature * luck[s]`.
  /// `luck` must have `lanes` entries more than there are rows.
  std::optional<std::size_t> find_swap(std::size_t r, std::size_t first, double temperature, const double* luck);
  void swap(std::size_t r, std::size_t s);

  [[nodiscard]] const Permutation& permutation() const { return permutation_; }
  /// A change that rounding could explain.
  [[nodiscard]] double noise() const { return noise_; }
  /// The work so far. A step is about the time of one vector's update.
  [[nodiscard]] std::uint64_t steps() const { return steps_; }

 private:
  /// One direction of the traffic, without diagonals. If either matrix is symmetric, one term holds both directions.
  struct Term {
    Padded a;
    Padded b;
  };

  /// Adds the outer product of `down_` and `across_` to the table.
  void add_product();
  void refresh_mutual(std::size_t row);
  void refresh_own();

  std::size_t size_;
  std::size_t stride_;
  std::vector<Term> terms_;
  Term both_ways_;
  Term diagonals_;
  double noise_ = 0;

  Permutation permutation_;
  Padded table_;
  Padded mutual_;  // Corrects for the traffic between the two swapped rows.
  Padded own_;     // The table's diagonal.
  Padded down_;
  Padded across_;
  std::uint64_t steps_ = 0;
};

}  // namespace topoplan::planner::placement
