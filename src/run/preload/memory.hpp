#pragma once

namespace topoplan::run::preload {

/// False for an accelerator's memory, which a GPU-aware MPI accepts but the executor cannot read.
bool is_host_memory(const void* address);

}  // namespace topoplan::run::preload
