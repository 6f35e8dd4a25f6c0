#include <csignal>
#include <exception>
#include <new>

#include "base/protected_inputs.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"
#include "cli/progress.hpp"

int main(int argc, char** argv) {
  using namespace topoplan::cli;
  // A write past `ulimit -f` should fail like any other, and not kill the process.
  std::signal(SIGXFSZ, SIG_IGN);
  try {
    hand_over_to_mpi(argc, argv);
    const std::vector<Command> commands = all_commands();
    const auto call = parse(commands, argc, argv);
    Status status = Status::done;
    if (call) {
      const topoplan::ProtectedInputs inputs;
      const ProgressLine progress("topoplan " + call->command->name);
      status = call->command->run(call->arguments);
    }
    finish_output();
    return static_cast<int>(status);
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return static_cast<int>(Status::bad_input);
}
