// How much faster than the default a forced choice can seem by chance.
#pragma once

#include "advise/tune/samples.hpp"

namespace topoplan::advise::tuning {

/// The value that Student's t exceeds with this chance, which is below a half.
double student_bound(std::size_t degrees, double chance);

Reading mean_of(const Repeats& repeats);

struct Margin {
  double value = 0;         ///< A difference of logarithms of times.
  bool is_assumed = false;  ///< There were too few repeats to measure how launches differ.
};

class Noise {
 public:
  /// The chance that noise alone gives a table any row.
  static constexpr double false_alarms = 0.01;
  /// A judgement: the standard deviation between launches, where it cannot be measured.
  static constexpr double assumed_spread = 0.02;

  /// The more comparisons there are, the luckier the best of them, so they share that chance (Bonferroni).
  explicit Noise(std::size_t comparisons) : chance_(false_alarms / static_cast<double>(comparisons + 1)) {}

  /// For a forced cell at sizes[place].
  Margin margin(std::span<const SizeSamples> sizes, std::size_t place, NcclCell cell);

 private:
  double bound(std::size_t degrees);
  double margin_of_columns(std::span<const SizeSamples> sizes, std::size_t place);

  double chance_;
  std::map<std::size_t, double> bounds_;
};

}  // namespace topoplan::advise::tuning
