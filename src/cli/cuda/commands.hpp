// `run` and `measure` with --backend cuda. In a build without CUDA, absent.cpp defines them.
#pragma once

#include "cli/command.hpp"

namespace topoplan::cli::cuda {

Status run_on_gpus(const Arguments& arguments);
Status measure_on_gpus(const Arguments& arguments);

}  // namespace topoplan::cli::cuda
