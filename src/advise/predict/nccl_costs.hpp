// The table of costs by which NCCL chooses an algorithm and a protocol (src/graph/tuning.cc in 2.30). It only ranks the
// choices: its times are far from the measured ones.
#pragma once

#include "advise/predict/summary.hpp"
#include "topoplan/predict.hpp"

namespace topoplan::advise::prediction {

struct Cell {
  NcclAlgorithm algorithm = NcclAlgorithm::ring;
  NcclProtocol protocol = NcclProtocol::simple;
};

/// With CollNet off, as it is by default.
bool available(const Summary& summary, Collective collective, Cell cell);

/// As NCCL_DEBUG_SUBSYS=TUNING prints it.
struct TableEntry {
  double microseconds = 0;
  double gigabytes = 0;  ///< Of algbw.
};

/// These need an NVIDIA GPU, and a cell that is available.
TableEntry table_entry(const Summary& summary, Collective collective, Cell cell);
double nccl_cost(const Summary& summary, Collective collective, Bytes size, Cell cell);

}  // namespace topoplan::advise::prediction
