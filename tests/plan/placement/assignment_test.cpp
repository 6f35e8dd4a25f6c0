#include "topoplan/assignment.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>
#include <limits>
#include <numeric>

#include "base/random.hpp"
#include "plan/placement/swap_table.hpp"
#include "support/samples.hpp"

namespace topoplan {

using namespace planner::placement;

namespace {

Permutation identity_of(std::size_t size) {
  Permutation permutation(size);
  std::iota(permutation.begin(), permutation.end(), 0);
  return permutation;
}

double cost_of(const SquareMatrix& a, const SquareMatrix& b, const Permutation& p) {
  double cost = 0;
  for (std::size_t i = 0; i < p.size(); ++i) {
    for (std::size_t j = 0; j < p.size(); ++j) {
      cost += a[i][j] * b[p[i]][p[j]];
    }
  }
  return cost;
}

/// Whole numbers of either sign, so that costs are exact, with zeros and a diagonal.
SquareMatrix random_matrix(std::size_t size, bool symmetric, Random& random) {
  SquareMatrix matrix(size, std::vector<double>(size));
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = 0; j < size; ++j) {
      const double entry = random.below(3) == 0 ? 0 : static_cast<double>(random.below(100)) - 20;
      matrix[i][j] = symmetric && j < i ? matrix[j][i] : entry;
    }
  }
  return matrix;
}

TEST(SwapTable, PricesEverySwapAsARecountDoes) {
  Random random(1);
  for (std::size_t trial = 0; trial < 16; ++trial) {
    const std::size_t size = 2 + trial;
    const SquareMatrix a = random_matrix(size, trial % 2 == 0, random);
    const SquareMatrix b = random_matrix(size, trial % 4 < 2, random);
    const std::vector<double> luck(size + SwapTable::lanes, 1);
    Permutation p = identity_of(size);
    random.shuffle(p);
    SwapTable table(a, b);
    table.start_from(p);
    for (int move = 0; move < 20; ++move) {
      const std::size_t r = random.below(size - 1);
      std::optional<std::size_t> first_acceptable;
      for (std::size_t s = size - 1; s > r; --s) {
        Permutation swapped = p;
        std::swap(swapped[r], swapped[s]);
        const double change = cost_of(a, b, swapped) - cost_of(a, b, p);
        ASSERT_EQ(table.change(r, s), change);
        first_acceptable = change != 0 && change < 50 ? s : first_acceptable;
      }
      ASSERT_EQ(table.find_swap(r, r + 1, 50, luck.data()), first_acceptable);
      const std::size_t s = r + 1 + random.below(size - r - 1);
      table.swap(r, s);
      std::swap(p[r], p[s]);
    }
  }
}

TEST(QuadraticAssignment, MatchesBruteForce) {
  Random random(2);
  for (std::size_t trial = 0; trial < 36; ++trial) {
    const std::size_t size = trial / 4;
    const SquareMatrix a = random_matrix(size, trial % 2 == 0, random);
    const SquareMatrix b = random_matrix(size, trial % 4 < 2, random);
    Permutation p = identity_of(size);
    double least = cost_of(a, b, p);
    while (std::next_permutation(p.begin(), p.end())) {
      least = std::min(least, cost_of(a, b, p));
    }
    const Assignment found = quadratic_assignment(a, b, {.seconds = 0.002, .seed = trial});
    ASSERT_TRUE(std::is_permutation(p.begin(), p.end(), found.col_ind.begin(), found.col_ind.end()));
    EXPECT_EQ(found.fun, least) << "trial " << trial;
    EXPECT_EQ(cost_of(a, b, found.col_ind), least);
  }
}

TEST(QuadraticAssignment, RepeatsForASeedAndBudget) {
  Random random(3);
  const SquareMatrix a = random_matrix(40, false, random);
  const SquareMatrix b = random_matrix(40, false, random);
  const Permutation first = quadratic_assignment(a, b, {.seconds = 0.002, .seed = 7}).col_ind;
  EXPECT_EQ(quadratic_assignment(a, b, {.seconds = 0.002, .seed = 7}).col_ind, first);
  EXPECT_NE(quadratic_assignment(a, b, {.seconds = 0.002, .seed = 8}).col_ind, first);
}

TEST(QuadraticAssignment, EndsWithNoBudgetAndOnAFlatProblem) {
  const SquareMatrix flat(5, std::vector<double>(5, 2));
  EXPECT_EQ(quadratic_assignment(flat, flat, {.seconds = 0}).fun, 100);
  EXPECT_EQ(quadratic_assignment(flat, flat, {.seconds = 0.001}).fun, 100);
}

TEST(QuadraticAssignment, RefusesBadInput) {
  const SquareMatrix good{{0, 1}, {1, 0}};
  const double nan = std::numeric_limits<double>::quiet_NaN();
  EXPECT_THROW(quadratic_assignment(good, {{0}}), Error);
  EXPECT_THROW(quadratic_assignment({{0, 1}, {1}}, good), Error);
  EXPECT_THROW(quadratic_assignment(good, {{0, nan}, {1, 0}}), Error);
  EXPECT_THROW(quadratic_assignment(good, good, {.seconds = -1}), Error);
  EXPECT_THROW(quadratic_assignment(good, good, {.seconds = nan}), Error);
}

TEST(QuadraticAssignment, FindsThePublishedOptimumOfNug20) {
  TOPOPLAN_NEEDS_PUBLIC_DATA();
  std::ifstream file(TOPOPLAN_SHARED_DIR "/data/qaplib/nug20.dat");
  std::size_t size = 0;
  file >> size;
  SquareMatrix both(2 * size, std::vector<double>(size));
  for (std::vector<double>& row : both) {
    for (double& entry : row) {
      file >> entry;
    }
  }
  ASSERT_TRUE(file);
  const auto middle = both.begin() + static_cast<std::ptrdiff_t>(size);
  EXPECT_EQ(quadratic_assignment({both.begin(), middle}, {middle, both.end()}, {.seconds = 0.02}).fun, 2570);
}

}  // namespace
}  // namespace topoplan
