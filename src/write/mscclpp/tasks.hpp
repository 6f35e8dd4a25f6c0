// A flow as one-sided operations: sums pull their terms, and copies are pushed.
//
// Nothing is overwritten while it may still be read, so a task waits only for the tasks that write its sources.
#pragma once

#include "write/mscclpp/flows.hpp"
#include "write/mscclpp/program.hpp"

namespace topoplan::write::msccl {

struct Place {
  std::uint32_t rank = 0;
  Buffer buffer = Buffer::input;
  /// Which of the buffer's segments or, for a `temporary`, which of the flow's on that rank.
  std::uint32_t number = 0;
  bool temporary = false;

  bool operator==(const Place&) const = default;
};

/// One operation, for a thread block of its own.
struct Task {
  std::uint32_t rank = 0;
  std::vector<Place> sources{};  ///< Summed. The first is local.
  std::vector<Place> destinations{};
  std::vector<std::size_t> after{};  ///< Earlier tasks of the flow.
  /// The switch sums the one source over all ranks, and stores it on all. Any rank can ask it to.
  bool in_switch = false;
};

struct Lowered {
  std::vector<std::vector<Task>> tasks;  ///< By flow.
  /// In place, results would overwrite input that is still needed. They gather at the start of scratch instead, and
  /// are copied from there once all ranks have finished.
  bool staged = false;
};

/// The flows ask of a switch what the runtime cannot.
class SwitchMisuse : public Fault {
 public:
  using Fault::Fault;
};

/// Throws SwitchMisuse.
Lowered lower(const Schedule& schedule, const std::vector<Flow>& flows, bool in_place);

}  // namespace topoplan::write::msccl
