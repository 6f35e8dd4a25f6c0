// `nvidia-smi nvlink -s` and `nvidia-smi topo -p2p`. Neither shows the wiring, so they only refine a matrix.
#pragma once

#include <map>
#include <string_view>

#include "read/formats/nvidia_smi/matrix.hpp"

namespace topoplan::read::nvidia_smi {

struct PeerRow {
  int gpu = 0;
  std::size_t line = 0;
  std::vector<std::string_view> cells{};  ///< In capitals; these views outlive the text.
};

struct Status {
  std::map<int, Ports> ports;  ///< By the GPU's number.
  std::vector<PeerRow> peer_rows;
  bool skipped_peer_table = false;  ///< One that is about NVLink or atomics, not about access.
};

/// Throws Error if the text gives one GPU two different lists of links.
Status scan_status(std::string_view text);

/// Fills in the devices' `ports` and `unreachable`. Throws Error if the status is of another machine.
void refine(Matrix& matrix, const Status& status);

}  // namespace topoplan::read::nvidia_smi
