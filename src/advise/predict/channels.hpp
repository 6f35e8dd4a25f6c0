// The facts of NCCL's search for channels (src/graph/search.cc in 2.30). It tries each of a table of speeds, fits as
// many channels of that speed as it can, and keeps the most bandwidth in all.
#pragma once

#include <array>
#include <span>

#include "advise/predict/layers.hpp"
#include "plan/runtime/gpu_profile.hpp"

namespace topoplan::advise::prediction {

struct Channels {
  std::size_t count = 0;
  double speed = 0;  ///< Of each, by NCCL's own estimate, in bytes per second.

  [[nodiscard]] double total() const { return static_cast<double>(count) * speed; }
  /// It stops at about half of the best speed so far.
  [[nodiscard]] bool worth_trying(double slower) const { return count == 0 || slower > 0.49 * speed; }
};

inline constexpr std::size_t most_channels = runtime::GpuRuntime::channels;

class SearchRules {
 public:
  explicit SearchRules(runtime::Generation generation) : generation_(generation) {}

  /// In GB/s, fastest first.
  [[nodiscard]] std::span<const double> speeds(bool across_nodes) const {
    static constexpr std::array inside = {40., 30., 20., 18., 15., 12., 10., 9., 7., 6., 5., 4., 3.};
    static constexpr std::array across = {48., 30., 28., 24., 20., 18., 15., 12., 10.,
                                          9.,  7.,  6.,  5.,  4.,  3.,  2.4, 1.2};
    static constexpr std::array hopper_inside = {60., 50., 40., 30., 24., 20., 15., 12., 11., 6., 3.};
    static constexpr std::array hopper_across = {48.,  45., 42., 40., 30., 24., 22., 20.,
                                                 17.5, 15., 12., 6.,  3.,  2.4, 1.2};
    static constexpr std::array blackwell_inside = {90., 80., 70., 60., 50., 45., 40., 30., 24., 20., 19., 18.};
    static constexpr std::array blackwell_across = {96., 86., 80.,  48., 45.1, 42., 40., 30., 24.,
                                                    22., 20., 17.5, 15., 12.,  6.,  3.,  2.4, 1.2};
    using Speeds = std::span<const double>;
    if (generation_ == runtime::Generation::blackwell) {
      return across_nodes ? Speeds(blackwell_across) : blackwell_inside;
    }
    if (generation_ == runtime::Generation::hopper) {
      return across_nodes ? Speeds(hopper_across) : hopper_inside;
    }
    return across_nodes ? Speeds(across) : inside;
  }

  /// NCCL counts 20 GB/s of an NVLink's 25 (20.6 on Hopper, and 40.1 of 50 on Blackwell), and 12 of a PCIe
  /// slot's 15.75.
  [[nodiscard]] double estimate(const Wire& wire) const {
    if (wire.layer == Layer::scale_up) {
      return wire.known * (generation_ == runtime::Generation::hopper ? 0.824 : 0.802);
    }
    return wire.known * (wire.pcie ? 0.765 : 1);
  }

  /// `fit(speed, to_beat)` says how many channels of a speed fit; it may give up where that cannot be more than
  /// `to_beat`. If no speed of the table fits, there is one channel of `least`.
  template <typename Fit>
  [[nodiscard]] Channels best(bool across_nodes, double least, const Fit& fit) const {
    Channels found;
    for (const double gigabytes : speeds(across_nodes)) {
      const double speed = gigabytes * 1e9;
      if (found.worth_trying(speed)) {
        const auto to_beat = static_cast<std::size_t>(found.total() / speed + 1e-9);
        const std::size_t count = fit(speed, to_beat);
        found = count > to_beat ? Channels{count, speed} : found;
      }
    }
    return found.count > 0 ? found : Channels{1, least};
  }

  /// The fastest speed for channels within a node that is at most `rate`.
  [[nodiscard]] double fastest_within(double rate) const {
    return best(false, rate, [&](double speed, std::size_t) -> std::size_t { return speed <= rate ? 1 : 0; }).speed;
  }

  /// Fast channels are split in two, as one block of threads could not fill them.
  [[nodiscard]] Channels doubled(Channels found) const {
    const bool recent = generation_ == runtime::Generation::hopper || generation_ == runtime::Generation::blackwell;
    if (found.speed < 25e9 || (recent && found.speed < 50e9 && found.count > 4) || 2 * found.count > most_channels) {
      return found;
    }
    return {2 * found.count, found.speed / 2};
  }

 private:
  runtime::Generation generation_;
};

}  // namespace topoplan::advise::prediction
