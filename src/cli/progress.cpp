#include "cli/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace topoplan::cli {
namespace {

constexpr std::chrono::milliseconds pause{300};
constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

Progress::Progress() : next_(std::chrono::steady_clock::now() + pause), on_terminal_(isatty(STDERR_FILENO) != 0) {}

Progress::~Progress() {
  if (shown_) {
    std::fputs(erase_line, stderr);
  }
}

void Progress::update(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (on_terminal_ && now >= next_) {
    fmt::print(stderr, "{}{}", erase_line, text);
    next_ = now + pause;
    shown_ = true;
  }
}

}  // namespace topoplan::cli
