// The shape that every reader gives its errors.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace topoplan::inline base {

/// Throws Error("line 3: " + message).
[[noreturn]] void fail_at(std::size_t line, std::string_view message);

/// A piece of the input made fit for a message: no longer than about `most` bytes, with control characters escaped.
std::string excerpt(std::string_view text, std::size_t most = 60);

}  // namespace topoplan::inline base
