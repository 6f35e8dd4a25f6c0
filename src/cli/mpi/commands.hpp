// What the commands of cli/backend_commands.hpp do. Every rank runs them, and only rank 0 prints.
#pragma once

#include "cli/command.hpp"
#include "mpi/team.hpp"

namespace topoplan::cli {

Status run_cluster(const Team& team, const Arguments& arguments);
Status run_measure(const Team& team, const Arguments& arguments);
Status run_collective(const Team& team, const Arguments& arguments);

}  // namespace topoplan::cli
