// A program's buffers in host memory, and its local work on them.
#pragma once

#include <cstddef>
#include <cstring>

#include "run/execute/combine.hpp"
#include "run/execute/program.hpp"

namespace topoplan::run::execution {

struct HostMemory {
  const std::byte* input;
  std::byte* output;
  std::byte* scratch;
  Combine combine;

  [[nodiscard]] std::byte* target(const Task& task) const { return writable(task.target); }
  [[nodiscard]] const std::byte* source(const Task& task) const { return readable(task.source); }

  /// Does a copy or a combine.
  void work(const Task& task) const {
    if (task.kind == Task::Kind::combine) {
      combine(target(task), source(task), readable(task.operand), task.bytes);
    } else {
      std::memmove(target(task), source(task), task.bytes);
    }
  }

 private:
  [[nodiscard]] std::byte* writable(Place place) const {
    return (place.buffer == Buffer::output ? output : scratch) + place.offset;
  }
  [[nodiscard]] const std::byte* readable(Place place) const {
    return place.buffer == Buffer::input ? input + place.offset : writable(place);
  }
};

}  // namespace topoplan::run::execution
