// One collective of one size on this machine's GPUs, with random inputs: run it, time it and check it.
#pragma once

#include "run/cuda/nccl.hpp"
#include "run/gpu/trial_data.hpp"

namespace topoplan::run::cuda {

struct TrialSetting {
  std::vector<int> gpus;  ///< For each rank.
  ElementType element = ElementType::float32;
  int iterations = 20;
  std::uint32_t seed = 0;
};

struct TrialResult {
  Duration time{};          ///< The mean of the iterations, which follow each other without a pause.
  std::uint64_t wrong = 0;  ///< Elements, after the first run or after the last.
  Bytes traffic{};          ///< Read and written in one run; not known of NCCL.
  std::size_t nodes = 0;    ///< Of the graph.
};

TrialResult run_schedule(const Schedule& schedule, const TrialSetting& setting);
/// The same collective by NCCL.
TrialResult run_nccl(const Nccl& nccl, const Schedule& schedule, const TrialSetting& setting);

/// Throws Error if not even the inputs and outputs fit. The steps are ignored.
void check_room(const Schedule& schedule, const TrialSetting& setting);

}  // namespace topoplan::run::cuda
