#include "topoplan/presets.hpp"

#include "base/words.hpp"
#include "model/presets/builtin.hpp"

namespace topoplan {

std::optional<Topology> builtin_topology(std::string_view name) {
  const std::string wanted = words::lower(words::trim(name));
  for (const auto family : {gpu_presets(), neuron_presets()}) {
    for (const Preset& preset : family) {
      if (preset.name == wanted) {
        return preset.build();
      }
    }
  }
  return generate_topology(words::trim(name));
}

std::vector<std::string_view> preset_names() {
  std::vector<std::string_view> names;
  for (const auto family : {gpu_presets(), neuron_presets()}) {
    for (const Preset& preset : family) {
      names.push_back(preset.name);
    }
  }
  return names;
}

}  // namespace topoplan
