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

void scale(const Parameter& parameter, double factor) {
  for (const NamedConstant& constant : parameter.constants) {
    *constant.value *= factor;
  }
}

/// The slope of each measurement's logarithm by each parameter's, where it is not zero.
using Slopes = std::vector<std::vector<std::pair<std::size_t, double>>>;

Slopes slopes_at(const Constants& constants, const std::vector<Parameter>& parameters,
                 const std::vector<Measurement>& points, const std::vector<Estimate>& estimates) {
  constexpr double nudge = 1e-5;
  Slopes slopes(points.size());
  for (std::size_t index = 0; index < parameters.size(); ++index) {
    scale(parameters[index], 1 + nudge);
    for (std::size_t at = 0; at < points.size(); ++at) {
      const Measurement& point = points[at];
      const Estimate moved =
          estimate(constants, point.summary, point.collective, point.size, estimates[at].cell, point.options.launch);
      if (const double slope = (moved.seconds / estimates[at].seconds - 1) / nudge; std::abs(slope) > 1e-6) {
        slopes[at].emplace_back(index, slope);
      }
    }
    scale(parameters[index], 1 / (1 + nudge));
  }
  return slopes;
}

/// Errors well past `spread` lose their pull.
void add_measurements(Equations& rows, const Constants& constants, const std::vector<Parameter>& parameters,
                      const std::vector<Measurement>& points, double spread) {
  std::vector<Estimate> estimates;
  for (const Measurement& point : points) {
    estimates.push_back(estimate_of(constants, point));
  }
  const Slopes slopes = slopes_at(constants, parameters, points, estimates);
  for (std::size_t at = 0; at < points.size(); ++at) {
    const double error = std::log(estimates[at].seconds * 1e6 / points[at].microseconds);
    const double weight = points[at].weight / (spread * spread + error * error);
    for (const auto& [row, slope] : slopes[at]) {
      for (const auto& [column, other] : slopes[at]) {
        rows[row][column] += weight * slope * other;
      }
      rows[row].back() -= weight * slope * error;
    }
  }
}

}  // namespace

Estimate estimate_of(const Constants& constants, const Measurement& measurement) {
  const auto best =
      as_chosen(constants, measurement.summary, measurement.collective, measurement.size, measurement.options);
  if (!best) {
    throw Error("a sweep of " + measurement.system + " forces what the model takes to be unavailable");
  }
  return *best;
}

Constants fit(const std::vector<Measurement>& measurements) {
  constexpr int steps = 12;
  constexpr double first_spread = 0.4;
  constexpr double last_spread = 0.1;
  constexpr double damping = 5;
  Constants constants;
  const std::vector<Parameter> parameters = parameters_of(constants);
  std::vector<double> logarithms(parameters.size());
  for (int step = 0; step < steps; ++step) {
    Equations rows(parameters.size(), std::vector<double>(parameters.size() + 1));
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      const double weight = 1 / (parameters[index].doubt * parameters[index].doubt);
      rows[index][index] = weight + damping;
      rows[index].back() = -weight * logarithms[index];
    }
    add_measurements(rows, constants, parameters, measurements,
                     std::max(last_spread, first_spread * std::pow(0.75, step)));
    const std::vector<double> moves = solve(std::move(rows));
    for (std::size_t index = 0; index < parameters.size(); ++index) {
      scale(parameters[index], std::exp(moves[index]));
      logarithms[index] += moves[index];
    }
  }
  return constants;
}

}  // namespace topoplan::advise::prediction
