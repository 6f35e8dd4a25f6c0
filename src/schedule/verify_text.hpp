#pragma once

#include "topoplan/schedule.hpp"

namespace topoplan {

/// verify_file for a file that has been read already. Its path is for messages.
Verdict verify_text(const Topology& topology, std::string_view text, std::string_view path, Duration message_cost);
/// Likewise load_schedule.
Schedule schedule_from_text(const Topology& topology, std::string_view text, std::string_view path);

}  // namespace topoplan
