// The commands that move real data: under mpirun, or with --backend cuda on this machine's GPUs. topoplan must start at
// once and without MPI, so it hands the first kind over to a second program, topoplan-mpi, made of the folder mpi/.
#pragma once

#include <filesystem>

#include "cli/command.hpp"

namespace topoplan::cli {

/// They are only described here: to run one is to be told that topoplan-mpi is missing.
Command cluster_command();
Command measure_command();
Command run_command();

/// Becomes topoplan-mpi if the words call for it and it lies beside this program.
void hand_over_to_mpi(int word_count, char** line);
Status refuse_without_mpi(const Arguments& arguments);

/// Throws Error on an unknown --backend, or an option that the chosen one does not have.
bool asks_for_cuda(const Arguments& arguments);

template <Status (&OnGpus)(const Arguments&)>
Command with_cuda(Command command) {
  command.run = [](const Arguments& arguments) {
    return asks_for_cuda(arguments) ? OnGpus(arguments) : refuse_without_mpi(arguments);
  };
  return command;
}

std::optional<int> iterations_in(const Arguments& arguments);
/// Measuring takes a while, so a mistyped path should be found first.
void check_destination(const std::filesystem::path& file);

}  // namespace topoplan::cli
