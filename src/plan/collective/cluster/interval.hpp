// Cuts a stretch of a line into parts that meet exactly, so that rounding to bytes leaves no gap and no overlap.
#pragma once

#include <algorithm>
#include <cmath>

namespace topoplan::planner::collectives::cluster {

struct Interval {
  double from = 0;
  double to = 1;

  /// `low` and `high` run from 0 to 1.
  [[nodiscard]] Interval part(double low, double high) const {
    return {std::lerp(from, to, low), std::lerp(from, to, high)};
  }
};

class Cutter {
 public:
  Cutter(double from, double to) : whole_{from, to} {}

  /// The next part, of `share` of the whole. The `last` takes all that is left.
  Interval next(double share, bool last) {
    const double start = done_;
    done_ = last ? 1 : std::min(1.0, done_ + share);
    return whole_.part(start, done_);
  }

 private:
  Interval whole_;
  double done_ = 0;
};

}  // namespace topoplan::planner::collectives::cluster
