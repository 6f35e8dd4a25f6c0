#include "cli/backend_commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "base/words.hpp"
#include "cli/topology_arguments.hpp"

namespace topoplan::cli {
namespace {

Parameter backend_parameter() { return {"--backend", "mpi (the default), or cuda for this machine's GPUs", "NAME"}; }

/// The words are not parsed here, or every rank would print each mistake in them.
bool calls_for_mpi(int word_count, char** line) {
  const std::string_view name = word_count > 1 ? line[1] : "";
  for (int place = 2; place < word_count; ++place) {
    const std::string word = words::lower(line[place]);
    if (word == "-h" || word == "--help" || word == "--backend=cuda" ||
        (word == "cuda" && std::string_view(line[place - 1]) == "--backend")) {
      return false;
    }
  }
  return name == "cluster" || name == "measure" || name == "run";
}

}  // namespace

Command cluster_command() {
  return {.name = "cluster",
          .summary = "Under mpirun or srun, show the MPI library and the ranks on each host",
          .examples = {"mpirun topoplan cluster", "srun --mpi=pmix topoplan cluster --export cluster.json"},
          .parameters = {{"--export", "Write the hosts' own topologies, joined, to this file", "FILE"},
                         {"--network-bandwidth", "The rate of each NIC's port in that file, such as 400Gb/s", "RATE"}},
          .run = refuse_without_mpi};
}

Command measure_command() {
  return {.name = "measure",
          .summary = "Time the network under mpirun, or this machine's GPU links, and write a topology",
          .examples = {"mpirun topoplan measure -o network.json", "topoplan measure --backend cuda -o box.json"},
          .parameters = {backend_parameter(),
                         {"--output", "Write the topology to this file, and print a summary instead", "FILE", "-o"},
                         {"--window", "How long each trial lasts (default 150 ms); longer is more exact", "TIME"},
                         {"--topology", "CUDA: how the GPUs are wired (default local)", "TOPOLOGY"}},
          .run = refuse_without_mpi};
}

Command run_command() {
  return {.name = "run",
          .summary = "Run a plan under mpirun or on this machine's GPUs, check it, and time it beside MPI or NCCL",
          .examples = {"mpirun topoplan run network.json allreduce 1MiB..64MiB",
                       "topoplan run local allreduce 1MiB..1GiB --backend cuda",
                       "topoplan run dgx1-v100 allgather 64MiB --backend cuda --oversubscribe"},
          .parameters = with_topology({
              {"COLLECTIVE", "allreduce, allgather, reducescatter, broadcast, reduce or alltoall"},
              {"SIZES", "The larger of one rank's input and output, such as 8MiB, or a range such as 1KiB..64MiB"},
              backend_parameter(),
              {"--root", "The root rank of a broadcast or reduce (default 0)", "R"},
              {"--algorithm", "Use only this one; 'topoplan plan --help' lists them", "NAME"},
              {"--iterations", "Timed runs of each size (default 5 with MPI, 20 with CUDA)", "N"},
              {"--dtype", "CUDA: float32 (the default), float16, bfloat16 or int32", "TYPE"},
              {"--oversubscribe", "CUDA: put several ranks on a GPU if there are too few"},
              {"--schedule", "CUDA: run the steps of this file, and make no plan", "FILE"},
              {"--message-cost", "CUDA: what the plan takes each copy or kernel to cost (default 2 us)", "TIME"},
          }),
          .run = refuse_without_mpi};
}

void hand_over_to_mpi(int word_count, char** line) {
  if (!calls_for_mpi(word_count, line)) {
    return;
  }
  const auto program = std::filesystem::read_symlink("/proc/self/exe").replace_filename("topoplan-mpi");
  execv(program.c_str(), line);
  if (errno != ENOENT) {
    throw Error(fmt::format("cannot start {}: {}", program.string(), std::generic_category().message(errno)));
  }
}

Status refuse_without_mpi(const Arguments& /*arguments*/) {
  throw Error(
      "this command needs topoplan-mpi, which is not beside topoplan; install MPI (on Debian or Ubuntu, "
      "libopenmpi-dev and openmpi-bin) and build again");
}

bool asks_for_cuda(const Arguments& arguments) {
  const std::string backend = words::lower(arguments.find("--backend").value_or("mpi"));
  if (backend != "mpi" && backend != "cuda") {
    throw Error(fmt::format("--backend: '{}' is neither mpi nor cuda", arguments.text("--backend")));
  }
  for (const char* option : {"--dtype", "--oversubscribe", "--schedule", "--message-cost", "--topology"}) {
    if (backend == "mpi" && arguments.has(option)) {
      throw Error(fmt::format("{} needs --backend cuda", option));
    }
  }
  return backend == "cuda";
}

std::optional<int> iterations_in(const Arguments& arguments) {
  const std::optional<int> iterations = arguments.find("--iterations", parse_count);
  if (iterations && (*iterations < 1 || *iterations > 1'000'000)) {
    throw Error("--iterations must be from 1 to 1000000");
  }
  return iterations;
}

void check_destination(const std::filesystem::path& file) {
  if (std::filesystem::is_directory(file)) {
    throw Error(fmt::format("cannot write '{}': it is a folder", file.string()));
  }
  if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path())) {
    throw Error(fmt::format("cannot write '{}': its folder does not exist", file.string()));
  }
}

}  // namespace topoplan::cli
