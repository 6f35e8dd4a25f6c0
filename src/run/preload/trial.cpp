#include "run/preload/trial.hpp"

#include <algorithm>

#include "run/preload/audit.hpp"

namespace topoplan::run::preload {

Trial Trial::decided(bool use_plan) {
  Trial trial;
  trial.use_plan_ = use_plan;
  return trial;
}

Trial Trial::open(bool favourite, double predicted) {
  Trial trial = decided(favourite);
  trial.open_ = true;
  trial.predicted_ = predicted;
  return trial;
}

void Trial::record(double time) {
  // A first call also opens connections, so MPI gets the last call of the trial, when all is warm.
  constexpr int length = 16;
  constexpr double measured_gain = 1.1;
  double& best = use_plan_ ? plan_best_ : mpi_best_;
  best = std::min(best, time);
  ++calls_;
  const bool promising =
      plan_best_ == never ? predicted_ * expected_gain < mpi_best_ : plan_best_ * measured_gain < mpi_best_;
  open_ = promising && calls_ < length;
  const bool suspect = mpi_best_ == never && calls_ >= 2 && plan_best_ > suspect_slowness * predicted_;
  use_plan_ = promising && calls_ != length - 1 && !suspect;
}

}  // namespace topoplan::run::preload
