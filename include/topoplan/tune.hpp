// A table for the NCCL tuner, from measurements. See docs/reference/tuner.md.
//
//   std::ofstream("tune.sh") << nccl_tuning_script(cluster);  // Run it. It fills the folder nccl-tuning.
//   const Tuning tuning = tune_nccl(cluster, {.logs = {"nccl-tuning"}});
//   std::ofstream("tuner.txt") << nccl_tuner_table(tuning);
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "topoplan/predict.hpp"

namespace topoplan {

enum class Launcher : std::uint8_t { mpirun, srun };
/// Throws Error.
Launcher parse_launcher(std::string_view text);

struct TuningScriptRequest {
  std::vector<NodeIndex> ranks{};         ///< Empty for Topology::default_ranks().
  std::vector<Collective> collectives{};  ///< Empty for allreduce, allgather and reducescatter.
  Launcher launcher = Launcher::mpirun;
  std::size_t repeats = 5;
  Bytes least_size = 1_KiB;
  Bytes most_size = 8_GiB;
};

/// A POSIX shell script that runs nccl-tests with NCCL's defaults, and with each choice that NCCL offers these ranks.
/// Throws Error if NCCL has no choice to make, or the hosts do not all use the same GPUs.
std::string nccl_tuning_script(const Topology& topology, const TuningScriptRequest& request = {});

/// A cell of NCCL's cost table.
struct NcclCell {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  NcclProtocol protocol = NcclProtocol::simple;

  auto operator<=>(const NcclCell&) const = default;
};
/// Such as "Ring/LL128".
std::string to_string(NcclCell cell);

/// One forced choice beside NCCL's default, at one size. The times are geometric means over the runs and columns.
struct MeasuredGain {
  Collective collective = Collective::allreduce;
  Bytes size{};
  NcclCell choice{};
  Duration time{};
  std::optional<NcclCell> default_choice{};  ///< If NCCL logged it.
  Duration default_time{};
  double gain = 0;   ///< The fraction of the default's time that it saves.
  double noise = 0;  ///< The gain that chance could give, allowing for the number of comparisons.
};

/// A row of the table.
struct TunedRange {
  Collective collective = Collective::allreduce;
  Bytes least_size{};
  Bytes most_size{};
  NcclCell choice{};
  std::vector<NcclCell> replaces{};   ///< The row applies where NCCL would take one of these.
  std::vector<MeasuredGain> gains{};  ///< At each measured size in the range. There is at least one.
};

struct UnusedRun {
  std::string file;
  std::size_t line = 0;  ///< 0 for the whole file.
  std::string reason;
};

struct Tuning {
  std::string summary{};  ///< The verdict in a sentence.
  std::size_t ranks = 0;
  std::size_t nodes = 0;  ///< As NCCL counts them.
  std::size_t runs = 0;   ///< Those whose times were compared.
  std::vector<TunedRange> rows{};
  std::vector<MeasuredGain> unproven{};  ///< Large enough to matter, but within the noise.
  std::vector<UnusedRun> left_out{};
  std::vector<std::string> warnings{};
};

struct TuneRequest {
  std::vector<std::filesystem::path> logs{};  ///< Of nccl-tests. A folder stands for its files, and "-" is stdin.
  std::vector<NodeIndex> ranks{};             ///< Empty for Topology::default_ranks().
};

/// Throws Error, with the reasons, unless the logs have a default run and a forced one of these ranks to compare.
Tuning tune_nccl(const Topology& topology, const TuneRequest& request);

/// The text of a table for libnccl-tuner-topoplan.so.
std::string nccl_tuner_table(const Tuning& tuning);

}  // namespace topoplan
