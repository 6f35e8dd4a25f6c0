#include <fcntl.h>
#include <gtest/gtest.h>
#include <pty.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "support/run.hpp"
#include "support/scratch.hpp"
#include "topoplan/io.hpp"

namespace topoplan::test {
namespace {

constexpr std::string_view erased = "\r\x1b[K";

/// Runs a shell command whose standard error is a terminal. It gets its input only once it has shown progress.
std::string terminal_text(const std::string& arguments, std::string_view input) {
  int screen = 0;
  int terminal = 0;
  std::array<char, 256> name{};
  EXPECT_EQ(openpty(&screen, &terminal, name.data(), nullptr, nullptr), 0);
  const std::string line = "timeout 100 '" TOPOPLAN_COMMAND "' 2>" + std::string(name.data()) + " " + arguments;
  std::FILE* pipe = popen(line.c_str(), "w");  // NOLINT(bugprone-command-processor): the line is our own.
  close(terminal);
  std::string text;
  const auto read_more = [&] {
    std::array<char, 4096> block{};
    const ssize_t size = read(screen, block.data(), block.size());
    text.append(block.data(), std::max<ssize_t>(size, 0));
    return size > 0;
  };
  if (read_more()) {
    std::fwrite(input.data(), 1, input.size(), pipe);
  }
  pclose(pipe);
  while (read_more()) {
  }
  close(screen);
  return text;
}

/// What stays on the screen.
std::string left_standing(std::string text) {
  for (std::size_t end = text.find(erased); end != std::string::npos; end = text.find(erased)) {
    const std::size_t start = text.rfind('\n', end) + 1;
    text.erase(start, end + erased.size() - start);
  }
  std::erase(text, '\r');
  return text;
}

TEST(Progress, ShowsOnATerminalAndLeavesNoTrace) {
  const std::string topology = to_json(load("line:2"));
  // A result by lines after a warning, a result as a file, and an error.
  for (const std::string words : {"ring - --gpu H100", "export -", "path - 0 9"}) {
    SCOPED_TRACE(words);
    const std::string text = terminal_text(words + " >&2", topology);
    EXPECT_TRUE(text.starts_with(std::string(erased) + "topoplan " + words.substr(0, words.find(' ')) + ": ")) << text;
    const Outcome plain = run_program({"sh", "-c", "'" TOPOPLAN_COMMAND "' " + words}, topology);
    EXPECT_EQ(left_standing(text), plain.err + plain.out);
  }
}

TEST(Progress, VanishesWhenTheResultGoesToAFile) {
  Scratch scratch;
  const std::string topology = to_json(load("line:2"));
  const std::string text = terminal_text("export - >'" + scratch.write("out", "") + "'", topology);
  EXPECT_TRUE(mentions(text, "topoplan export: "));
  EXPECT_EQ(left_standing(text), "");
  EXPECT_EQ(scratch.read("out"), topology);
}

TEST(Progress, StaysOutOfAFile) {
  const Outcome outcome =
      run_program({"sh", "-c", "(sleep 1.6; cat) | '" TOPOPLAN_COMMAND "' ring -"}, to_json(load("line:2")));
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.err, "");
}

}  // namespace
}  // namespace topoplan::test
