// NCCL's own collectives on the same GPUs and buffers, to compare with.
#pragma once

#include <string>

#include "run/cuda/nccl_api.hpp"
#include "run/cuda/rank_memory.hpp"

namespace topoplan::run::cuda {

class Nccl {
 public:
  static bool is_installed();

  /// One rank on each of these GPUs. Throws Error.
  explicit Nccl(const std::vector<int>& gpus);

  /// Such as "2.28.3".
  [[nodiscard]] static std::string version();
  [[nodiscard]] std::span<const Stream> streams() const { return streams_; }
  /// The schedule's collective, with its steps ignored. Its shards must be equal, and of whole elements.
  void enqueue(const Schedule& schedule, ElementType element, const RankMemory& memory) const;

 private:
  struct Destroy {
    void operator()(nccl::Communicator communicator) const;
  };

  void enqueue_rank(const Schedule& schedule, ElementType element, const RankMemory& memory, std::uint32_t rank) const;

  std::vector<Stream> streams_;
  std::vector<std::unique_ptr<ncclComm, Destroy>> communicators_;
};

}  // namespace topoplan::run::cuda
