// Which algorithm a GPU runtime should run for a collective.
//
//   const MscclppSetup setup = mscclpp_setup(box, box.default_ranks());                        // Once.
//   const MscclppChoice choice = select_mscclpp(setup, {Collective::allreduce, 64_MiB});       // For each call.
//
// select_mscclpp and select_nccl allocate nothing, and may run in several threads at once.
#pragma once

#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/predict.hpp"
#include "topoplan/reduction.hpp"

namespace topoplan {

struct CollectiveCall {
  Collective collective = Collective::allreduce;
  Bytes size{};  ///< The larger of one rank's input and output.
  ElementType type = ElementType::float16;
  bool in_place = false;
  bool cumem = false;    ///< Both buffers were mapped by cuMemMap.
  bool capture = false;  ///< The call is inside a graph capture.
};

enum class BufferMode : std::uint8_t { any, in_place, out_of_place };

/// The calls that one of MSCCL++'s execution plans serves.
struct ExecutionPlan {
  std::string name;
  std::filesystem::path file{};
  Collective collective = Collective::allreduce;
  std::size_t world_size = 0;
  std::size_t ranks_per_node = 0;
  BufferMode buffers = BufferMode::any;
  Bytes least_size{};
  Bytes most_size{std::numeric_limits<std::uint64_t>::max()};
  Bytes size_step{1};  ///< MSCCL++ throws on a size in the range that is no multiple of this. If 0, it fails on all.
};

/// From a folder's .json files, in the order of their names, or from one file. Plans for a collective that topoplan
/// does not know are left out. Throws Error, with the file and line, if one is malformed.
std::vector<ExecutionPlan> load_execution_plans(const std::filesystem::path& folder);

enum class GpuVendor : std::uint8_t { nvidia, amd };

/// What stays the same from call to call.
struct MscclppSetup {
  std::size_t world_size = 1;
  std::size_t ranks_per_node = 1;  ///< 0 if the nodes differ.
  GpuVendor vendor = GpuVendor::nvidia;
  int compute_capability = 0;  ///< 90 for 9.0; 0 if it is unknown, which counts as below 10.0.
  bool nvls = false;           ///< The hardware has it.
  bool symmetric_memory = false;
  bool nccl_fallback = false;
  bool fp8_nvls = false;  ///< The build has the architecture-specific FP8 instructions.
  std::vector<ExecutionPlan> plans{};
};

/// Fills in what the topology shows: the members down to `nvls`. Throws Error if there are no ranks.
MscclppSetup mscclpp_setup(const Topology& topology, std::span<const NodeIndex> ranks);

/// Valid for as long as the setup is.
struct MscclppChoice {
  std::string_view algorithm;  ///< Empty if MSCCL++ has none.
  std::string_view rule;       ///< Why, for people.
  std::string_view warning{};
  const ExecutionPlan* plan = nullptr;
};

MscclppChoice select_mscclpp(const MscclppSetup& setup, const CollectiveCall& call) noexcept;

struct NcclChoice {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  NcclProtocol protocol = NcclProtocol::simple;
  Duration time{};
};

/// The fastest that NCCL offers for the call. Nothing for alltoall or for one rank, where it has no choice to make.
std::optional<NcclChoice> select_nccl(const Predictor& predictor, const CollectiveCall& call,
                                      bool allow_nvls = true) noexcept;

/// The planner's answer, for a call to which MSCCL++ has none.
struct Recommendation {
  std::string strategy;   ///< "multi-node-nvls", "multi-node-nvlink", "hierarchical", "flat" or "single-node".
  std::string algorithm;  ///< As `plan` names it.
  std::string description;
  std::string reason;
  Duration time{};  ///< The plan's expected time.
};

/// A choice with its explanation.
struct Selection {
  std::optional<std::string> algorithm{};
  std::string reason{};
  std::vector<std::string> warnings{};
  std::optional<std::filesystem::path> plan_file{};  ///< MSCCL++ only.
  std::optional<Recommendation> recommendation{};    ///< MSCCL++ only.
  std::vector<NcclChoice> ranking{};                 ///< NCCL only: the choice, then the others by their times.
};

/// Throws Error if the ranks are devices that MSCCL++ does not run on.
Selection explain_mscclpp(const Topology& topology, std::span<const NodeIndex> ranks, const MscclppSetup& setup,
                          const CollectiveCall& call);
Selection explain_nccl(const Predictor& predictor, const CollectiveCall& call, bool allow_nvls = true);

/// The text of a table for libnccl-tuner-topoplan.so, for communicators of the predictor's ranks.
std::string nccl_tuner_table(const Predictor& predictor);

}  // namespace topoplan
