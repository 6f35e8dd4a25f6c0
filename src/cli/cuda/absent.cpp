#include "cli/cuda/commands.hpp"

namespace topoplan::cli::cuda {

Status run_on_gpus(const Arguments& /*arguments*/) {
  throw Error("this topoplan was built without CUDA; build it again from scratch, with nvcc 11.8 or later on PATH");
}

Status measure_on_gpus(const Arguments& arguments) { return run_on_gpus(arguments); }

}  // namespace topoplan::cli::cuda
