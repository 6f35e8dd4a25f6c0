// Execution plans for MSCCL++ v0.10: writing ours, and proving anyone's. See docs/guides/mscclpp.md.
//
//   const MscclppPlan exported = export_mscclpp(load("dgx1-v100"), {.collective = Collective::allgather});
//   std::ofstream("allgather.json") << exported.json;
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/schedule.hpp"

namespace topoplan {

constexpr Bytes default_mscclpp_size(std::size_t ranks) { return Bytes(std::uint64_t{ranks} << 24U); }

struct MscclppRequest {
  Collective collective = Collective::allreduce;
  std::optional<Bytes> size{};     ///< The larger of one rank's input and output. By default 16 MiB a rank.
  std::vector<NodeIndex> ranks{};  ///< Empty for Topology::default_ranks().
  std::string algorithm{};         ///< One of algorithm_names(), or empty for the fastest that fits the runtime.
  bool in_place = false;
};

struct MscclppPlan {
  std::string json;
  std::string algorithm;
  std::size_t thread_blocks = 0;  ///< On the GPU that has the most.
  /// The text claims only the size asked for. Its range may be moved to any multiple of this,
  Bytes size_step{};
  Bytes largest_size{};  ///< up to this one.
  std::vector<std::string> warnings;
};

/// Plans the collective and proves the result as verify_mscclpp does. Throws Error for ranks that are not the GPUs of
/// one host, for broadcast and reduce, for a size that the runtime cannot take, and if no algorithm fits its limits.
MscclppPlan export_mscclpp(const Topology& topology, const MscclppRequest& request);

struct MscclppVerdict {
  bool valid = false;
  std::string fault{};
  std::vector<Bytes> sizes{};  ///< At which it was proven.
  std::vector<std::string> warnings{};
};

/// Whether the text is meant as such a plan, right or wrong.
bool is_mscclpp_plan(std::string_view text);

/// Proves that the plan keeps to the runtime's limits and, in every order of its thread blocks and call after call,
/// computes its collective with no deadlock and no data race. Its GPUs are the first of `ranks` (by default, of
/// Topology::default_ranks()). Throws Error if it is malformed, too large, or of a kind that cannot be checked.
MscclppVerdict verify_mscclpp(const Topology& topology, std::string_view json, std::vector<NodeIndex> ranks = {});

}  // namespace topoplan
