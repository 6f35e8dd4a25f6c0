#pragma once

#include <optional>
#include <string>

namespace topoplan::read::discovery {

/// What `neuron-ls` prints on this machine; nothing if it is not installed. Throws Error if it fails.
std::optional<std::string> run_neuron_ls();

}  // namespace topoplan::read::discovery
