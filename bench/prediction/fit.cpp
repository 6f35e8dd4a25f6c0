#include "fit.hpp"

#include <algorithm>
#include <cmath>

#include "parameters.hpp"

namespace topoplan::advise::prediction {
namespace {

/// The normal equations, each row with its right-hand side last.
using Equations = std::vector<std::vector<double>>;

/// They are positive definite, so no pivoting is needed.
std::vector<double> solve(Equations rows) {
  const std::size_t count = rows.size();
  for (std::size_t pivot = 0; pivot < count; ++pivot) {
    for (std::size_t row = 0; row < count; ++row) {
      const double factor = row == pivot ? 0 : rows[row][pivot] / rows[pivot][pivot];
      for (std::size_t column = pivot; factor != 0 && column <= count; ++column) {
        rows[row][column] -= factor * rows[pivot][column];
      }
    }
  }
  std::vector<double> solution(count);
  for (std::size_t row = 0; row < count; ++row) {
    solution[row] = rows[row][count] / rows[row][row];
  }
  return solution;
}

/// Errors well past `scale` lose their pull.
void add_measurement(Equations& rows, const Constants& constants, const std::vector<FreeConstant>& free,
                     const Measurement& point, double scale) {
  constexpr double nudge = 1e-5;
  const Estimate best = estimate_of(constants, point);
  const double error = std::log(best.microseconds / point.microseconds);
  const double weight = point.weight / (scale * scale + error * error);
  std::vector<std::pair<std::size_t, double>> slopes;
  for (std::size_t index = 0; index < free.size(); ++index) {
    double& value = *free[index].value;
    const double kept = value;
    value *= 1 + nudge;
    const Estimate moved =
        estimate(constants, point.summary, point.collective, point.size, best.cell, point.options.launch);
    value = kept;
    if (moved.microseconds != best.microseconds) {
      slopes.emplace_back(index, (moved.microseconds / best.microseconds - 1) / nudge);
    }
  }
  for (const auto& [row, slope] : slopes) {
    for (const auto& [column, other] : slopes) {
      rows[row][column] += weight * slope * other;
    }
    rows[row].back() -= weight * slope * error;
  }
}

}  // namespace

Estimate estimate_of(const Constants& constants, const Measurement& measurement) {
  const auto best =
      fastest(constants, measurement.summary, measurement.collective, measurement.size, measurement.options);
  if (!best) {
    throw Error("a sweep of " + measurement.system + " forces what the model takes to be unavailable");
  }
  return *best;
}

Constants fit(const std::vector<Measurement>& measurements) {
  constexpr int steps = 24;
  constexpr double first_scale = 0.4;
  constexpr double last_scale = 0.1;
  constexpr double damping = 10;
  Constants constants;
  Constants priors;
  const std::vector<FreeConstant> free = free_constants(constants);
  const std::vector<FreeConstant> prior = free_constants(priors);
  for (int step = 0; step < steps; ++step) {
    Equations rows(free.size(), std::vector<double>(free.size() + 1));
    for (std::size_t index = 0; index < free.size(); ++index) {
      const double weight = 1 / (free[index].doubt * free[index].doubt);
      rows[index][index] = weight + damping;
      rows[index].back() = weight * std::log(*prior[index].value / *free[index].value);
    }
    for (const Measurement& point : measurements) {
      add_measurement(rows, constants, free, point, std::max(last_scale, first_scale * std::pow(0.85, step)));
    }
    const std::vector<double> moves = solve(std::move(rows));
    for (std::size_t index = 0; index < free.size(); ++index) {
      *free[index].value *= std::exp(moves[index]);
    }
  }
  return constants;
}

}  // namespace topoplan::advise::prediction
