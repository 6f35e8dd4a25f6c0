// A line on a terminal that shows how long a command has run and what it is doing, and vanishes when it ends.
#pragma once

#include <mutex>
#include <ostream>
#include <streambuf>
#include <string>
#include <string_view>
#include <thread>

namespace topoplan::cli {

/// Draws the line from a second on, until the result begins. Does nothing if standard error is no terminal.
/// There may be one at a time.
class ProgressLine : private std::streambuf {
 public:
  explicit ProgressLine(std::string command);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() override;

  /// Erases the line, and keeps it away while the lock is held. Comes before each write to standard error.
  [[nodiscard]] static std::unique_lock<std::mutex> make_way();
  /// Comes before each write to standard output, which a pager or the terminal itself may show at any time.
  static void result_begins();

 private:
  /// Called before each write to std::cout, through which the library writes the file "-".
  int sync() override;

  std::ostream before_cout_{this};
  /// A thread, since not all work can report: linear programs, Graphviz and slow inputs do not.
  std::jthread ticker_;
};

/// Says on that line what the command is doing, for as long as this lives.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::string_view text);

 private:
  bool updated_ = false;
};

}  // namespace topoplan::cli
