// The time of a collective, from a Summary and the constants. The library and the fit both call this.
#pragma once

#include <optional>

#include "advise/predict/constants.hpp"
#include "advise/predict/summary.hpp"
#include "topoplan/predict.hpp"

namespace topoplan::advise::prediction {

struct Cell {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  NcclProtocol protocol = NcclProtocol::simple;
};

struct Estimate {
  double microseconds = 0;
  LimitedBy limit = LimitedBy::latency;
  Cell cell{};

  [[nodiscard]] bool bound_by_latency() const { return limit == LimitedBy::launch || limit == LimitedBy::latency; }
};

/// Whether NCCL has a table of cells for this at all.
inline bool has_cells(const Summary& summary, Collective collective) {
  return collective != Collective::alltoall && summary.ranks > 1;
}

/// The rules of NCCL 2.28's ncclTopoTuneModel and updateCollCostTable, with CollNet off as it is by default.
bool available(const Summary& summary, Collective collective, Cell cell);

/// The cell is ignored where there are none.
Estimate estimate(const Constants& constants, const Summary& summary, Collective collective, Bytes size, Cell cell,
                  LaunchStyle launch);

/// Nothing if the options leave no cell.
std::optional<Estimate> fastest(const Constants& constants, const Summary& summary, Collective collective, Bytes size,
                                const PredictOptions& options);

}  // namespace topoplan::advise::prediction
