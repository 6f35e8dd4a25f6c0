// The user's settings, and messages to the user on standard error.
#pragma once

#include <string>
#include <string_view>

namespace topoplan::run::preload {

/// An environment variable, which is empty if unset.
std::string setting(const char* name);
bool is_verbose();

void explain(std::string_view message);
/// Prints only the first warning of this process.
void warn(std::string_view message);

}  // namespace topoplan::run::preload
