// Appends tasks to a program, and makes each wait for the earlier ones whose memory it needs.
#pragma once

#include <array>
#include <unordered_map>
#include <vector>

#include "run/execute/hazards.hpp"
#include "run/execute/program.hpp"

namespace topoplan::run::execution {

class ProgramBuilder {
 public:
  /// Fills in the task's sequence, position and dependencies.
  void add(Task task);
  Program finish() { return std::move(program_); }

 private:
  void read(Place place);
  void write(Place place);
  void wait_for(const std::vector<TaskIndex>& earlier);
  [[nodiscard]] TaskIndex current() const { return static_cast<TaskIndex>(program_.tasks.size() - 1); }

  Program program_;
  std::array<Hazards, 3> buffers_;
  std::unordered_map<std::uint32_t, std::uint32_t> sent_;
  std::unordered_map<std::uint32_t, std::uint32_t> received_;
};

}  // namespace topoplan::run::execution
