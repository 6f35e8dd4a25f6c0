#include "topoplan/presets.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_preset_names(const Input& /*none*/) { return preset_names(); }
Output call_generator_forms(const Input& /*none*/) { return generator_forms(); }

Output call_builtin_topology(const Input& in) {
  const auto name = in["name"].as<std::string>();
  std::optional<Topology> topology = without_gil([&] { return builtin_topology(name); });
  return topology ? topology_output(std::move(*topology)) : std::nullopt;
}

}  // namespace

void bind_presets(nb::module_& module) {
  define(module, {{"preset_names", call_preset_names},
                  {"generator_forms", call_generator_forms},
                  {"builtin_topology", call_builtin_topology}});
}

}  // namespace topoplan::python
