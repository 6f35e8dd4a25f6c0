// The times of one collective that can be compared, by size and by choice.
#pragma once

#include "advise/tune/sweeps.hpp"

namespace topoplan::advise::tuning {

/// A reading from each launch.
using Repeats = std::vector<Reading>;

/// Has at least one default reading and one forced.
struct SizeSamples {
  Bytes size{};
  std::optional<NcclCell> default_choice{};
  Repeats by_default{};  ///< With those that forced the very choice that NCCL logged.
  std::map<NcclCell, Repeats> forced{};
};

/// In rising order of size, from the largest set of the collective's sweeps that ran under the same conditions. Adds
/// to the tuning's count of runs, to those left out and to its warnings.
std::vector<SizeSamples> samples_of(const std::vector<Sweep>& sweeps, Collective collective, const Cells& offered,
                                    Tuning& tuning);

}  // namespace topoplan::advise::tuning
