#pragma once

namespace topoplan::run::mpi {

/// Throws Error, with MPI's own words, unless `code` is MPI_SUCCESS.
void check_mpi(int code);

}  // namespace topoplan::run::mpi
