#include "cli/progress.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <iostream>
#include <system_error>
#include <utility>

#include "base/messages.hpp"
#include "base/signals_deferred.hpp"

namespace topoplan::cli {
namespace {

constexpr std::chrono::milliseconds progress_tick{250};
constexpr const char* erase_line = "\r\x1b[K";

struct LineState {
  std::mutex mutex;
  std::string work;
  bool shown = false;
  bool ended = false;
  bool result_goes_to_file = false;
};

LineState& line_state() {
  static LineState state;
  return state;
}

/// stdio holds the stream's lock for as long as a read blocks.
bool awaits_typing() {
  if (isatty(STDIN_FILENO) == 0) {
    return false;
  }
  if (ftrylockfile(stdin) != 0) {
    return true;
  }
  funlockfile(stdin);
  return false;
}

bool runs_in_background() {
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != getpgrp();
}

/// A line that wrapped could not be erased.
int usable_columns() {
  constexpr int usual_columns = 80;
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return (known ? size.ws_col : usual_columns) - 1;
}

void keep_drawing(const std::stop_token& stop, const std::string& command) {
  using Clock = std::chrono::steady_clock;
  LineState& state = line_state();
  std::condition_variable_any alarm;
  std::unique_lock lock(state.mutex);
  Clock::time_point start = Clock::now();
  while (!alarm.wait_for(lock, stop, progress_tick, [&] { return stop.stop_requested() || state.ended; })) {
    start = awaits_typing() ? Clock::now() : start;
    const auto seconds = std::chrono::floor<std::chrono::seconds>(Clock::now() - start).count();
    if (seconds > 0 && !runs_in_background()) {
      const std::string text =
          fmt::format("{}: {} s{}{}", command, seconds, state.work.empty() ? "" : ", ", printable(state.work));
      std::fprintf(stderr, "%s%.*s", erase_line, usable_columns(), text.c_str());
      state.shown = true;
    }
  }
}

}  // namespace

ProgressLine::ProgressLine(std::string command) {
  if (isatty(STDERR_FILENO) == 0) {
    return;
  }
  struct stat output {};
  line_state().result_goes_to_file = fstat(STDOUT_FILENO, &output) == 0 && S_ISREG(output.st_mode);
  try {
    // The thread inherits this, or a signal that the command holds back would end the process through it.
    const SignalsDeferred deferred;
    ticker_ = std::jthread(keep_drawing, std::move(command));
  } catch (const std::system_error&) {
    return;  // At the limit of processes, as on a busy login node, the command can do without.
  }
  std::cout.tie(&before_cout_);
}

ProgressLine::~ProgressLine() {
  std::cout.tie(nullptr);
  const auto lock = make_way();
  line_state().ended = true;
}

std::unique_lock<std::mutex> ProgressLine::make_way() {
  std::unique_lock lock(line_state().mutex);
  if (std::exchange(line_state().shown, false)) {
    std::fputs(erase_line, stderr);
  }
  return lock;
}

void ProgressLine::result_begins() {
  if (!line_state().result_goes_to_file) {
    const auto lock = make_way();
    line_state().ended = true;
  }
}

int ProgressLine::sync() {
  result_begins();
  return 0;
}

Progress::~Progress() {
  if (updated_) {
    const std::scoped_lock lock(line_state().mutex);
    line_state().work.clear();
  }
}

void Progress::update(std::string_view text) {
  const std::scoped_lock lock(line_state().mutex);
  line_state().work = text;
  updated_ = true;
}

}  // namespace topoplan::cli
