// Sets of the cells of NCCL's cost table.
#pragma once

#include <set>

#include "topoplan/tune.hpp"

namespace topoplan::advise::tuning {

using Cells = std::set<NcclCell>;

/// Only Ring and Tree have the protocols LL and LL128.
inline Cells all_cells() {
  Cells cells;
  for (int number = 0; number < nccl_algorithm_count; ++number) {
    const auto algorithm = static_cast<NcclAlgorithm>(number);
    cells.insert({algorithm, NcclProtocol::simple});
    if (algorithm == NcclAlgorithm::ring || algorithm == NcclAlgorithm::tree) {
      cells.insert({{algorithm, NcclProtocol::ll}, {algorithm, NcclProtocol::ll128}});
    }
  }
  return cells;
}

/// Those that NCCL has for these ranks by default, and so the only ones that a tuner can take.
inline Cells offered_cells(const Predictor& predictor, Collective collective) {
  Cells cells = all_cells();
  std::erase_if(cells,
                [&](NcclCell cell) { return !predictor.time(collective, 1_MiB, cell.algorithm, cell.protocol); });
  return cells;
}

}  // namespace topoplan::advise::tuning
