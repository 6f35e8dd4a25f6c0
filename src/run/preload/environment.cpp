#include "run/preload/environment.hpp"

#include <fmt/format.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

namespace topoplan::run::preload {

std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool is_verbose() {
  static const bool verbose = !setting("TOPOPLAN_VERBOSE").empty() && setting("TOPOPLAN_VERBOSE") != "0";
  return verbose;
}

void explain(std::string_view message) { std::fputs(fmt::format("topoplan: {}\n", message).c_str(), stderr); }

void warn(std::string_view message) {
  static std::atomic_flag warned;
  if (!warned.test_and_set()) {
    explain(fmt::format("warning: {}", message));
  }
}

}  // namespace topoplan::run::preload
