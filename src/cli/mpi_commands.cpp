#include "cli/mpi_commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <system_error>

#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

Status refuse_without_mpi(const Arguments& /*arguments*/) {
  throw Error(
      "this command needs topoplan-mpi, which is not beside topoplan; install MPI (on Debian or Ubuntu, "
      "libopenmpi-dev and openmpi-bin) and build again");
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .summary = "Under mpirun or srun, show the MPI library and the ranks on each host",
          .examples = {"mpirun topoplan cluster", "srun topoplan cluster --export cluster.json"},
          .parameters = {{"--export", "Write the hosts' own topologies, joined, to this file", "FILE"},
                         {"--network-bandwidth", "The rate of each NIC's port in that file, such as 400Gb/s", "RATE"}},
          .run = refuse_without_mpi};
}

Command measure_command() {
  return {.name = "measure",
          .summary = "Under mpirun, time the network, find its shared links and write a topology",
          .examples = {"mpirun topoplan measure -o network.json"},
          .parameters = {{"--output", "Write the topology to this file, and print a summary instead", "FILE", "-o"},
                         {"--window", "How long each trial lasts (default 150 ms); longer is more exact", "TIME"}},
          .run = refuse_without_mpi};
}

Command run_command() {
  return {.name = "run",
          .summary = "Under mpirun, run a plan, check it, and time it beside MPI's own collective",
          .examples = {"mpirun topoplan run network.json allreduce 1MiB..64MiB"},
          .parameters = with_topology({
              {"COLLECTIVE", "allreduce, allgather, reducescatter, broadcast, reduce or alltoall"},
              {"SIZES", "The larger of one rank's input and output, such as 8MiB, or a range such as 1KiB..64MiB"},
              {"--root", "The root rank of a broadcast or reduce (default 0)", "R"},
              {"--algorithm", "Use only this one; 'topoplan plan --help' lists them", "NAME"},
              {"--iterations", "Timed runs of each size (default 5)", "N"},
          }),
          .run = refuse_without_mpi};
}

void hand_over_to_mpi(int word_count, char** words) {
  const std::string_view name = word_count > 1 ? words[1] : "";
  const auto asks_for_help = [](std::string_view word) { return word == "-h" || word == "--help"; };
  if ((name != "cluster" && name != "measure" && name != "run") ||
      std::any_of(words, words + word_count, asks_for_help)) {
    return;
  }
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("topoplan-mpi");
  execv(program.c_str(), words);
  if (errno != ENOENT) {
    throw Error(fmt::format("cannot start {}: {}", program.string(), std::generic_category().message(errno)));
  }
}

}  // namespace topoplan::cli
