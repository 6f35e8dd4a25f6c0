#include "run/execute/program_builder.hpp"

#include <utility>

namespace topoplan::run::execution {

void ProgramBuilder::add(Task task) {
  program_.tasks.push_back(std::move(task));
  Task& added = program_.tasks.back();
  const bool sends = added.kind == Task::Kind::send;
  if (sends || added.kind == Task::Kind::receive) {
    std::vector<TaskIndex>& messages = sends ? program_.sends : program_.receives;
    added.sequence = (sends ? sent_ : received_)[added.peer]++;
    added.position = static_cast<std::uint32_t>(messages.size());
    messages.push_back(current());
  }
  if (added.kind != Task::Kind::receive) {
    read(added.source);
  }
  if (added.kind == Task::Kind::combine) {
    read(added.operand);
  }
  if (!sends) {
    write(added.target);
  }
}

void ProgramBuilder::read(Place place) {
  if (place.buffer == Buffer::input) {
    return;  // Nothing writes there.
  }
  buffers_[static_cast<std::size_t>(place.buffer)].read(place.offset, program_.tasks.back().bytes, current(),
                                                        [this](const auto& earlier) { wait_for(earlier); });
}

void ProgramBuilder::write(Place place) {
  buffers_[static_cast<std::size_t>(place.buffer)].write(place.offset, program_.tasks.back().bytes, current(),
                                                         [this](const auto& earlier) { wait_for(earlier); });
}

void ProgramBuilder::wait_for(const std::vector<TaskIndex>& earlier) {
  for (const TaskIndex index : earlier) {
    std::vector<TaskIndex>& dependents = program_.tasks[index].dependents;
    if (index != current() && (dependents.empty() || dependents.back() != current())) {
      dependents.push_back(current());
      ++program_.tasks.back().prerequisites;
    }
  }
}

}  // namespace topoplan::run::execution
