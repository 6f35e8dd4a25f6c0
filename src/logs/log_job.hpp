// Which devices of a topology a benchmark ran on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topoplan/benchmark_log.hpp"

namespace topoplan::logs {

struct LogJob {
  const Topology* given = nullptr;
  std::optional<Topology> copies{};  ///< Where the run had several hosts and the topology is one box.
  std::vector<NodeIndex> ranks{};
  std::size_t hosts = 0;
  std::vector<std::string> notes{};

  [[nodiscard]] const Topology& topology() const { return copies ? *copies : *given; }
};

/// Chooses among `offered`. Throws Error, naming the mismatch, if they cannot hold the run.
LogJob match_job(const Topology& topology, const std::vector<NodeIndex>& offered, const BenchmarkRun& run);

}  // namespace topoplan::logs
