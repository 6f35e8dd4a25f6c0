// The quadratic assignment problem on dense matrices: the permutation p with the least sum of a[i][j] * b[p(i)][p(j)].
//
//   const Assignment best = quadratic_assignment(flows, distances, {.seconds = 0.1});
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan {

using SquareMatrix = std::vector<std::vector<double>>;
inline constexpr std::size_t max_assignment_size = 2048;

struct AssignmentOptions {
  /// Turned into a count of steps that takes a core about this long. No clock is read, so results repeat.
  double seconds = 1;
  std::uint64_t seed = 0;
};

/// With the names that SciPy uses.
struct Assignment {
  std::vector<std::size_t> col_ind;  ///< The permutation.
  double fun = 0;                    ///< Its cost.
};

/// A search, which proves nothing. The matrices may be asymmetric and have diagonals and negative entries.
/// Takes O(n^2) memory, and O(n^3) time to start, however small the budget.
/// Throws Error unless both are square, finite and of one size up to 2,048, and `seconds` is from 0 to a million.
Assignment quadratic_assignment(const SquareMatrix& a, const SquareMatrix& b, const AssignmentOptions& options = {});

}  // namespace topoplan
