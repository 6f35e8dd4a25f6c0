#pragma once

#include "base/files.hpp"
#include "topoplan/schedule.hpp"

namespace topoplan::planner::scheduling {

struct VerifiedInput {
  Verdict verdict;
  Schedule schedule;  ///< Whole, if it is valid.
};

/// verify_file for a file that is open already.
VerifiedInput verify_input(const Topology& topology, InputFile input, Duration message_cost);

}  // namespace topoplan::planner::scheduling
