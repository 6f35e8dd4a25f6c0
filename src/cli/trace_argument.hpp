// --trace, for the commands that have a schedule.
#pragma once

#include <ostream>

#include "base/files.hpp"
#include "cli/command.hpp"
#include "topoplan/picture.hpp"

namespace topoplan::cli {

inline Parameter trace_parameter() {
  return {"--trace", "Write the simulated run as a trace for Perfetto, or with - print it in place of the report",
          "FILE"};
}

inline void save_trace(const Topology& topology, const Schedule& schedule, Duration message_cost,
                       const std::string& file) {
  const std::string text = to_trace(topology, schedule, message_cost);
  write_file(file, [&](std::ostream& out) { out << text; });
}

}  // namespace topoplan::cli
