// The rules of docs/reference/schedule-file.md, applied to one byte at a time. It shares no code with the verifier.
#pragma once

#include "topoplan/schedule.hpp"

namespace topoplan::test {

/// Sets only `valid` and `step`. The ranks must be distinct devices, 256 at most.
Verdict judge_byte_by_byte(const Topology& topology, const Schedule& schedule);

}  // namespace topoplan::test
