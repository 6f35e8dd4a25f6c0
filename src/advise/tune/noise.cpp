#include "advise/tune/noise.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace topoplan::advise::tuning {
namespace {

/// From here on Student's distribution is as good as normal.
constexpr std::size_t many_degrees = 200;

/// The chance that |t| is below sqrt(degrees) tan(angle), by the finite series for whole degrees.
double chance_within(std::size_t degrees, double angle) {
  const bool odd = degrees % 2 == 1;
  const double cosine = std::cos(angle);
  double sum = 0;
  double term = odd ? cosine : 1;
  for (std::size_t power = degrees % 2; power + 2 <= degrees; power += 2) {
    sum += term;
    term *= cosine * cosine * static_cast<double>(power + 1) / static_cast<double>(power + 2);
  }
  return odd ? (angle + std::sin(angle) * sum) * 2 / std::numbers::pi : std::sin(angle) * sum;
}

struct Scatter {
  double squares = 0;
  std::size_t degrees = 0;

  [[nodiscard]] double variance() const { return degrees == 0 ? 0 : squares / static_cast<double>(degrees); }
  void add(const Scatter& other) {
    squares += other.squares;
    degrees += other.degrees;
  }
};

Scatter scatter_of(const Repeats& repeats) {
  const double mean = mean_of(repeats).mean();
  Scatter scatter{.degrees = repeats.size() - 1};
  for (const Reading& reading : repeats) {
    scatter.squares += (reading.mean() - mean) * (reading.mean() - mean);
  }
  return scatter;
}

/// Over all choices at one size. One that is wildly noisier than the rest would hide their gains, so it is left out.
Scatter pooled_scatter(const SizeSamples& samples) {
  constexpr std::size_t enough_degrees = 6;
  constexpr double wild_variance = 25;
  std::vector<Scatter> parts{scatter_of(samples.by_default)};
  for (const auto& [cell, repeats] : samples.forced) {
    parts.push_back(scatter_of(repeats));
  }
  std::ranges::sort(parts, {}, &Scatter::variance);
  Scatter pool;
  for (const Scatter& part : parts) {
    const bool may_drop = pool.degrees >= enough_degrees && &part >= &parts[parts.size() * 3 / 4];
    if (!may_drop || part.variance() <= wild_variance * pool.variance()) {
      pool.add(part);
    }
  }
  return pool;
}

}  // namespace

double student_bound(std::size_t degrees, double chance) {
  double low = 0;
  double high = std::numbers::pi / 2;
  for (int step = 0; step < 60; ++step) {
    const double middle = (low + high) / 2;
    (chance_within(degrees, middle) < 1 - 2 * chance ? low : high) = middle;
  }
  return std::sqrt(static_cast<double>(degrees)) * std::tan(low);
}

Reading mean_of(const Repeats& repeats) {
  Reading mean;
  for (const Reading& reading : repeats) {
    mean.out_of_place += reading.out_of_place / static_cast<double>(repeats.size());
    mean.in_place += reading.in_place / static_cast<double>(repeats.size());
  }
  return mean;
}

double Noise::bound(std::size_t degrees) {
  const auto [entry, is_new] = bounds_.try_emplace(std::min(degrees, many_degrees));
  if (is_new) {
    entry->second = student_bound(entry->first, chance_);
  }
  return entry->second;
}

/// Each gain is measured out of place and in place. Half their difference is as noisy as their mean, and what working
/// in place saves every choice cancels out of it.
double Noise::margin_of_columns(std::span<const SizeSamples> sizes, std::size_t place) {
  constexpr std::size_t reach = 3;
  Scatter scatter;
  for (std::size_t near = place - std::min(place, reach); near < std::min(sizes.size(), place + reach + 1); ++near) {
    std::vector<Reading> means{mean_of(sizes[near].by_default)};
    for (const auto& [cell, repeats] : sizes[near].forced) {
      means.push_back(mean_of(repeats));
    }
    Repeats halves;
    for (const Reading& mean : means) {
      halves.push_back({mean.out_of_place, -mean.in_place});
    }
    scatter.add(scatter_of(halves));
  }
  return bound(scatter.degrees) * std::sqrt(2 * scatter.variance());
}

Margin Noise::margin(std::span<const SizeSamples> sizes, std::size_t place, NcclCell cell) {
  constexpr std::size_t few_degrees = 3;
  const SizeSamples& samples = sizes[place];
  const Scatter pool = pooled_scatter(samples);
  const auto error_with = [&](double least_variance) {
    double variance = 0;
    for (const Repeats* repeats : {&samples.by_default, &samples.forced.at(cell)}) {
      variance += std::max({least_variance, pool.variance(), scatter_of(*repeats).variance()}) /
                  static_cast<double>(repeats->size());
    }
    return std::sqrt(variance);
  };
  // Two or three times that happen to round alike do not show that there is no noise.
  constexpr double least_spread = 0.001;
  const double measured = pool.degrees > 0 ? bound(pool.degrees) * error_with(least_spread * least_spread) : HUGE_VAL;
  if (pool.degrees > few_degrees) {
    return {measured};
  }
  const double assumed =
      std::hypot(bound(many_degrees) * error_with(assumed_spread * assumed_spread), margin_of_columns(sizes, place));
  return {std::min(measured, assumed), assumed < measured};
}

}  // namespace topoplan::advise::tuning
