#include <fmt/format.h>

#include <csignal>
#include <exception>

#include "base/protected_inputs.hpp"
#include "cli/backend_commands.hpp"
#include "cli/mpi/commands.hpp"
#include "cli/output.hpp"
#include "cli/parser.hpp"

namespace topoplan::cli::mpi {
namespace {

Status run_line(const run::mpi::Team& team, int word_count, char** words) {
  const std::vector<Command> commands{cluster_command(), measure_command(), run_command()};
  std::string line;
  for (int word = 1; word < word_count; ++word) {
    line.append(words[word]).push_back('\0');
  }
  const bool agrees = team.broadcast(line) == line;
  std::optional<Invocation> call;
  team.together([&] {
    if (!agrees) {
      throw Error("its command line differs from that of rank 0");
    }
    call = parse(commands, word_count, words);
    if (call && asks_for_cuda(call->arguments)) {
      throw Error("--backend cuda is for topoplan, without mpirun");
    }
  });
  if (!call) {
    return Status::done;
  }
  const std::string& name = call->command->name;
  const auto run = name == "cluster" ? run_cluster : name == "measure" ? run_measure : run_collective;
  const ProtectedInputs inputs;
  const Status status = run(team, call->arguments);
  team.on_leader(finish_output);
  return status;
}

Status run_and_report(int word_count, char** words) {
  const run::mpi::Team team(MPI_COMM_WORLD);
  try {
    return run_line(team, word_count, words);
  } catch (const run::mpi::SharedError& error) {
    if (team.leads()) {
      print_error(error.what());
    }
    // A launcher ends the job when the first rank fails, which must not be before the message is out.
    MPI_Barrier(team.communicator());
  } catch (const std::exception& error) {
    // The other ranks may be waiting for this one's messages.
    print_error(fmt::format("rank {}: {}", team.rank(), error.what()));
    MPI_Abort(MPI_COMM_WORLD, static_cast<int>(Status::bad_input));
  }
  return Status::bad_input;
}

}  // namespace
}  // namespace topoplan::cli::mpi

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): Team accepts MPI_COMM_WORLD.
  std::signal(SIGXFSZ, SIG_IGN);
  // `cluster` reports the most that the library grants. The other commands are timed, and need no locks.
  const bool wants_threads = argc > 1 && std::string_view(argv[1]) == "cluster";
  int granted = 0;
  MPI_Init_thread(&argc, &argv, wants_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &granted);
  const auto status = topoplan::cli::mpi::run_and_report(argc, argv);
  MPI_Finalize();
  return static_cast<int>(status);
}
