// The three sources of builtin_topology.
#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "topoplan/topology.hpp"

namespace topoplan::inline model::inline catalogue {

struct Preset {
  std::string_view name;
  Topology (*build)();
};

std::span<const Preset> gpu_presets();
std::span<const Preset> neuron_presets();
/// Nothing unless the text starts with a generator's name and a colon.
std::optional<Topology> generate_topology(std::string_view description);

}  // namespace topoplan::inline model::inline catalogue
