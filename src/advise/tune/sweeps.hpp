// The runs in the user's logs that are sound and of the job in question.
#pragma once

#include <span>

#include "advise/tune/forcing.hpp"

namespace topoplan::advise::tuning {

/// Logarithms of seconds, since noise grows with the time.
struct Reading {
  double out_of_place = 0;
  double in_place = 0;  ///< The same again if the log has no such column.

  [[nodiscard]] double mean() const { return (out_of_place + in_place) / 2; }
};

/// What must be the same in runs that are compared, by name.
using Conditions = std::map<std::string, std::string>;

/// One launch of nccl-tests, with one data type.
struct Sweep {
  std::string file;
  std::size_t line = 0;
  Collective collective = Collective::allreduce;
  Conditions conditions{};
  std::optional<Cells> forced{};
  Choices choices{};  ///< Logging them takes time in each call.
  bool is_timed = true;
  bool is_wrong = false;  ///< nccl-tests found wrong values.
  std::map<Bytes, Reading> readings{};
  /// These only lead to warnings.
  std::set<std::string> hosts{};
  Variables variables{};
  std::string other_tuner{};
};

struct JobShape {
  std::size_t ranks = 0;
  std::size_t hosts = 0;
  std::size_t nodes = 0;
};

inline constexpr std::string_view version_condition = "NCCL's version";

/// Adds what it cannot use to `left_out`. Throws Error if a path does not exist, or NCCL counts the job's nodes
/// otherwise.
std::vector<Sweep> load_sweeps(std::span<const std::filesystem::path> logs, const JobShape& job,
                               std::vector<UnusedRun>& left_out);

}  // namespace topoplan::advise::tuning
