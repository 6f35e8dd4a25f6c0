#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "run/cuda/runtime.hpp"

namespace topoplan::test {

/// Skips the test where there is no GPU.
class OnGpus : public testing::Test {
 protected:
  void SetUp() override {
    try {
      gpus = run::cuda::find_gpus();
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }

  /// The first GPU, and those after it that have peer access to all before. A GPU may be limited to eight peers.
  [[nodiscard]] std::vector<int> peers() const {
    std::vector<int> found{0};
    for (int next = 1; next < static_cast<int>(gpus.size()) && found.size() < 8; ++next) {
      if (std::all_of(found.begin(), found.end(), [&](int other) { return run::cuda::can_be_peers(other, next); })) {
        found.push_back(next);
      }
    }
    return found;
  }

  /// Deals ranks out to the peers in turn.
  [[nodiscard]] std::vector<int> seats_for(std::size_t ranks) const {
    const std::vector<int> usable = peers();
    std::vector<int> seats(ranks);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      seats[rank] = usable[rank % usable.size()];
    }
    return seats;
  }

  std::vector<run::gpu::LocalGpu> gpus;
};

}  // namespace topoplan::test
