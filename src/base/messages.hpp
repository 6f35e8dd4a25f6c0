// The shape that every reader gives its errors, and users' text made fit to show.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace topoplan::inline base {

/// Throws Error("line 3: " + message).
[[noreturn]] void fail_at(std::size_t line, std::string_view message);

/// A piece of the input made fit for a message: no longer than about `most` bytes, with control characters escaped.
std::string excerpt(std::string_view text, std::size_t most = 60);

/// Valid UTF-8 on one line. Control characters and what XML forbids are spelt as in JSON, \u001b; stray bytes as \xff.
std::string printable(std::string_view text);

/// The printable text, without its middle if it has more characters than that. By default that suits a name.
std::string shortened(std::string_view text, std::size_t characters = 48);

/// In UTF-8.
constexpr bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

}  // namespace topoplan::inline base
