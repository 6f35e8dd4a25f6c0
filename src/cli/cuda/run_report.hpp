// What `run --backend cuda` prints: a table that grows row by row, or one JSON object at the end.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "run/cuda/trial.hpp"

namespace topoplan::cli::cuda {

struct GpuRunHead {
  Collective collective = Collective::allreduce;
  std::string_view type{};
  int iterations = 0;
  std::vector<std::string_view> rank_ids{};
  run::gpu::GpuSeating seating{};
  std::vector<run::gpu::LocalGpu> gpus{};
  std::optional<std::string> nccl_version{};

  /// Then all traffic is in that GPU's memory, and can be set beside a plain copy there.
  [[nodiscard]] bool is_on_one_gpu() const { return seating.shared && gpus.size() == 1; }
};

struct GpuRunRow {
  Bytes size{};
  std::string algorithm{};
  double predicted_seconds = 0;
  run::cuda::TrialResult ours{};
  std::optional<run::cuda::TrialResult> nccl{};
  std::optional<Bandwidth> copy_rate{};
};

void print_gpu_head(const GpuRunHead& head);
void print_gpu_row(const GpuRunHead& head, const GpuRunRow& row);
void print_gpu_json(const GpuRunHead& head, const std::vector<GpuRunRow>& rows);

}  // namespace topoplan::cli::cuda
