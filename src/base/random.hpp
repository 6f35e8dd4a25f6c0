// Seeded randomness that is the same with every standard library, so that every rank arrives at the same plan.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace topoplan::inline base {

/// SplitMix64's scrambler.
constexpr std::uint64_t scramble(std::uint64_t value) {
  value = (value ^ value >> 30U) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27U) * 0x94d049bb133111eb;
  return value ^ value >> 31U;
}

/// From 0 to 1, by the golden ratio: any run of numbers covers the interval evenly.
constexpr double evenly_spread(std::uint64_t number) {
  return static_cast<double>(number * 0x9e3779b97f4a7c15 >> 11U) * 0x1p-53;
}

class Random {
 public:
  explicit Random(std::uint64_t seed = 0) : state_(seed) {}

  std::uint64_t below(std::uint64_t limit) { return scramble(state_ += 0x9e3779b97f4a7c15) % limit; }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace topoplan::inline base
