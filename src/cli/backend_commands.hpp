// The commands that move real data: under mpirun, or with --backend cuda on this machine's GPUs. topoplan must start at
// once and without MPI, so it hands the first kind over to a second program, topoplan-mpi, made of the folder mpi/.
#pragma once

#include "base/json_writer.hpp"
#include "base/table.hpp"
#include "cli/command.hpp"
#include "topoplan/units.hpp"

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

/// What `run` measured at one size, on either back end.
struct TimedRun {
  Bytes size{};
  std::string algorithm{};
  double bus_factor = 0;
  Duration predicted{};
  Duration time{};
  std::uint64_t wrong = 0;

  [[nodiscard]] Bandwidth algbw() const { return time > Duration() ? size / time : Bandwidth(); }
  [[nodiscard]] Bandwidth busbw() const { return algbw() * bus_factor; }
};

/// In nccl-tests' columns, and then the back end's own.
void print_run_head(const TableRow& more_names, const TableRow& more_units);
void print_run_row(const TimedRun& run, const TableRow& more);
/// Another library's time, and the speedup over it.
TableRow beside_rival(const TimedRun& run, Duration rival);
void write_timed_run(JsonWriter& json, const TimedRun& run, JsonObject more);

}  // namespace topoplan::cli
