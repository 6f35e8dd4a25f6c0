#include "plan/placement/swap_table.hpp"

#include <algorithm>

#include "base/interruption.hpp"

#if defined(__x86_64__) && defined(__GLIBC__)
#define TOPOPLAN_VECTORISED __attribute__((target_clones("avx2", "default")))
#else
#define TOPOPLAN_VECTORISED
#endif

namespace topoplan::planner::placement {
namespace {

constexpr std::size_t lanes = SwapTable::lanes;
using Lanes [[gnu::vector_size(lanes * sizeof(double)), gnu::aligned(sizeof(double)), gnu::may_alias]] = double;

// The steps that each kind of work counts for, from timings.
constexpr std::uint64_t steps_per_search = 16;
constexpr std::uint64_t steps_per_vector_priced = 6;
constexpr std::uint64_t steps_per_row_visited = 4;
constexpr std::uint64_t steps_per_swap = 100;
constexpr std::uint64_t steps_per_row_swapped = 9;

/// Returns how many rows changed.
TOPOPLAN_VECTORISED std::size_t add_outer_product(double* table, std::size_t rows, std::size_t stride,
                                                  const double* down, const double* across) {
  std::size_t changed = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    if (const double factor = down[row]; factor != 0) {
      double* target = table + row * stride;
#pragma GCC unroll 4
      for (std::size_t at = 0; at < stride; at += lanes) {
        *reinterpret_cast<Lanes*>(target + at) += factor * *reinterpret_cast<const Lanes*>(across + at);
      }
      ++changed;
    }
  }
  return changed;
}

struct RowSearch {
  const double* row;
  const double* column;
  const double* mutual;
  const double* own;
  const double* luck;
  std::size_t stride;
  double own_cost;
  double temperature;
  double noise;
};

/// Returns `size` or more if there is none.
TOPOPLAN_VECTORISED std::size_t first_acceptable(const RowSearch& search, std::size_t first, std::size_t size) {
  for (std::size_t s = first; s < size; s += lanes) {
    const double* column = search.column + s * search.stride;
    const Lanes back = {column[0], column[search.stride], column[2 * search.stride], column[3 * search.stride]};
    const Lanes change = (*reinterpret_cast<const Lanes*>(search.row + s) - search.own_cost) +
                         (back - *reinterpret_cast<const Lanes*>(search.own + s)) +
                         *reinterpret_cast<const Lanes*>(search.mutual + s);
    const auto taken = (change < search.temperature * *reinterpret_cast<const Lanes*>(search.luck + s)) &
                       ((change > search.noise) | (change < -search.noise));
    if ((taken[0] | taken[1] | taken[2] | taken[3]) != 0) {
      while (taken[(s - first) % lanes] == 0) {
        ++s;
      }
      return s;
    }
  }
  return size;
}

/// An odd number of vectors: rows a power of two apart would put a whole column in a few sets of the cache.
std::size_t stride_for(std::size_t size) { return ((size + lanes - 1) / lanes | 1U) * lanes; }

bool is_symmetric(const SquareMatrix& matrix) {
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      if (matrix[i][j] != matrix[j][i]) {
        return false;
      }
    }
  }
  return true;
}

/// `forward` times the matrix plus `backward` times its transpose, without the diagonal.
SwapTable::Padded blend(const SquareMatrix& matrix, double forward, double backward, std::size_t stride) {
  SwapTable::Padded result(matrix.size() * stride);
  for (std::size_t i = 0; i < matrix.size(); ++i) {
    for (std::size_t j = 0; j < matrix.size(); ++j) {
      result[i * stride + j] = i == j ? 0 : forward * matrix[i][j] + backward * matrix[j][i];
    }
  }
  return result;
}

}  // namespace

SwapTable::SwapTable(const SquareMatrix& a, const SquareMatrix& b)
    : size_(a.size()),
      stride_(stride_for(size_)),
      both_ways_{blend(a, 1, 1, stride_), blend(b, 1, 1, stride_)},
      table_((size_ + lanes) * stride_),
      mutual_(size_ * stride_ + lanes),
      own_(size_ + lanes),
      down_(stride_),
      across_(stride_) {
  if (is_symmetric(a) || is_symmetric(b)) {
    terms_.push_back({blend(a, 0.5, 0.5, stride_), both_ways_.b});
  } else {
    terms_.push_back({blend(a, 1, 0, stride_), blend(b, 1, 0, stride_)});
    terms_.push_back({blend(a, 0, 1, stride_), blend(b, 0, 1, stride_)});
  }
  for (std::size_t i = 0; i < size_; ++i) {
    diagonals_.a.push_back(a[i][i]);
    diagonals_.b.push_back(b[i][i]);
  }
}

void SwapTable::start_from(const Permutation& permutation) {
  permutation_ = permutation;
  std::fill(table_.begin(), table_.end(), 0);
  const auto add = [&](const double* of_a, const double* of_b) {
    allow_interruption();
    for (std::size_t i = 0; i < size_; ++i) {
      down_[i] = of_a[i];
      across_[i] = of_b[permutation_[i]];
    }
    add_product();
  };
  add(diagonals_.a.data(), diagonals_.b.data());
  for (std::size_t row = 0; row < size_; ++row) {
    for (const Term& term : terms_) {
      add(&term.a[row * stride_], &term.b[permutation_[row] * stride_]);
    }
    refresh_mutual(row);
  }
  refresh_own();
  const auto [least, most] = std::minmax_element(table_.begin(), table_.end());
  noise_ = std::max(-*least, *most) * 1e-13;
  steps_ += size_ * size_ * steps_per_row_visited;
}

double SwapTable::change(std::size_t r, std::size_t s) const {
  return (table_[r * stride_ + s] - own_[r]) + (table_[s * stride_ + r] - own_[s]) + mutual_[r * stride_ + s];
}

std::optional<std::size_t> SwapTable::find_swap(std::size_t r, std::size_t first, double temperature,
                                                const double* luck) {
  const std::size_t found = first_acceptable({&table_[r * stride_], &table_[r], &mutual_[r * stride_], own_.data(),
                                              luck, stride_, own_[r], temperature, noise_},
                                             first, size_);
  steps_ += steps_per_search + (found - first) * steps_per_vector_priced / lanes;
  return found < size_ ? std::optional(found) : std::nullopt;
}

void SwapTable::swap(std::size_t r, std::size_t s) {
  allow_interruption();
  for (const Term& term : terms_) {
    const double* b_of_r = &term.b[permutation_[r] * stride_];
    const double* b_of_s = &term.b[permutation_[s] * stride_];
    for (std::size_t i = 0; i < size_; ++i) {
      down_[i] = term.a[r * stride_ + i] - term.a[s * stride_ + i];
      across_[i] = b_of_s[permutation_[i]] - b_of_r[permutation_[i]];
    }
    add_product();
  }
  std::swap(permutation_[r], permutation_[s]);
  for (std::size_t i = 0; i < size_; ++i) {
    std::swap(table_[i * stride_ + r], table_[i * stride_ + s]);
  }
  refresh_mutual(r);
  refresh_mutual(s);
  refresh_own();
  steps_ += steps_per_swap + size_ * steps_per_row_swapped;
}

void SwapTable::add_product() {
  const std::size_t changed = add_outer_product(table_.data(), size_, stride_, down_.data(), across_.data());
  steps_ += changed * stride_ / lanes + size_ * steps_per_row_visited;
}

void SwapTable::refresh_mutual(std::size_t row) {
  const double* of_a = &both_ways_.a[row * stride_];
  const double* of_b = &both_ways_.b[permutation_[row] * stride_];
  for (std::size_t i = 0; i < size_; ++i) {
    mutual_[row * stride_ + i] = mutual_[i * stride_ + row] = of_a[i] * of_b[permutation_[i]];
  }
}

void SwapTable::refresh_own() {
  for (std::size_t i = 0; i < size_; ++i) {
    own_[i] = table_[i * stride_ + i];
  }
}

}  // namespace topoplan::planner::placement
