#include "run/mpi/mpi_check.hpp"

#include <mpi.h>

#include <string>

#include "topoplan/error.hpp"

namespace topoplan::run::mpi {

void check_mpi(int code) {
  if (code == MPI_SUCCESS) {
    return;
  }
  std::string words(MPI_MAX_ERROR_STRING, '\0');
  int length = 0;
  PMPI_Error_string(code, words.data(), &length);
  words.resize(length);
  throw Error("MPI failed: " + words);
}

}  // namespace topoplan::run::mpi
