// xGMI links from pairs of GPUs, for the sources that say which pairs are wired but not how fast.
#pragma once

#include <optional>
#include <vector>

#include "model/hardware.hpp"

namespace topoplan::read::amd {

struct Wire {
  NodeIndex a = 0;
  NodeIndex b = 0;
  std::optional<int> count{};  ///< Of links side by side, where the source gives it.
};

/// Where the rate of one link comes from.
struct XgmiRate {
  std::optional<hardware::GpuModel> model{};  ///< Without one, it is guessed from the wiring.
  bool model_guessed = false;
  std::optional<Bandwidth> reported{};
};

/// Each pair is given once. The GPUs are in `box` already, with their ordinals.
void add_xgmi(std::vector<Wire> wires, const XgmiRate& rate, Topology& box);

}  // namespace topoplan::read::amd
