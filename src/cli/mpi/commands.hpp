// What the commands of cli/backend_commands.hpp do. Every rank runs them, and only rank 0 prints.
#pragma once

#include "cli/command.hpp"
#include "run/mpi/team.hpp"

namespace topoplan::cli::mpi {

Status run_cluster(const run::mpi::Team& team, const Arguments& arguments);
Status run_measure(const run::mpi::Team& team, const Arguments& arguments);
Status run_collective(const run::mpi::Team& team, const Arguments& arguments);

}  // namespace topoplan::cli::mpi
