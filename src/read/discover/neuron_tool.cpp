#include "read/discover/neuron_tool.hpp"

#include <sys/wait.h>

#include <array>
#include <cstdio>

#include "base/messages.hpp"
#include "base/words.hpp"
#include "read/formats/pasted_text.hpp"
#include "topoplan/error.hpp"

namespace topoplan::read::discovery {

std::optional<std::string> run_neuron_ls() {
  constexpr int not_found = 127;
  // AWS's packages install outside the PATH. The table, unlike the JSON, names the instance type.
  // NOLINTNEXTLINE(bugprone-command-processor): no input is part of the line.
  FILE* pipe = popen("PATH=\"$PATH:/opt/aws/neuron/bin\" timeout 20 neuron-ls </dev/null 2>&1", "r");
  if (pipe == nullptr) {
    throw Error("cannot start neuron-ls");
  }
  std::string text;
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), pipe)) {
    text.append(block.data(), size);
    if (text.size() > PastedText::max_bytes) {
      break;
    }
  }
  const int status = pclose(pipe);
  if (WIFEXITED(status) && WEXITSTATUS(status) == not_found) {
    return std::nullopt;
  }
  if (status != 0) {
    throw Error("neuron-ls failed: " + excerpt(words::trim(text), 300));
  }
  return text;
}

}  // namespace topoplan::read::discovery
