// How long a search may go on. It counts work and not time, so that the result is the same on every run and machine.
#pragma once

#include <cstdint>
#include <functional>
#include <utility>

#include "topoplan/units.hpp"

namespace topoplan::planner::congestion {

class Budget {
 public:
  /// `progress` is told the share of the limit that the search has reached.
  explicit Budget(Duration time = {}, std::function<void(double)> progress = {})
      : work_left_(work_for(time)), progress_(std::move(progress)) {}

  static double work_for(Duration time) { return time.seconds() * work_per_second; }
  static Duration time_for(double work) { return Duration(work / work_per_second); }

  /// A unit is about the work of looking at one arc.
  void spend(std::uint64_t work) { work_left_ -= static_cast<double>(work); }
  [[nodiscard]] double left() const { return work_left_; }
  [[nodiscard]] bool covers(double work) const { return work < work_left_; }
  [[nodiscard]] bool exhausted() const { return !covers(0); }

  void report(double share_of_limit) const {
    if (progress_) {
      progress_(share_of_limit);
    }
  }

 private:
  static constexpr double work_per_second = 1.5e8;

  double work_left_;
  std::function<void(double)> progress_;
};

}  // namespace topoplan::planner::congestion
