#include "topoplan/damage.hpp"

#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output call_damaged(const Input& in) {
  const Snapshot topology(in["topology"]);
  const Damage damage = damage_in(in);
  return topology_output(without_gil([&] { return damaged(*topology, damage); }));
}

Output call_surviving(const Input& in) {
  const Snapshot topology(in["topology"]);
  return topology.ids(surviving(*topology, topology.ranks(in["ranks"]), damage_in(in)));
}

}  // namespace

Damage damage_in(const Input& in) {
  const auto spelled = [](const Input& item) {
    return item.is_integer() ? std::to_string(item.as<NodeIndex>()) : item.as<std::string>();
  };
  const auto listed = [&](const Input& items) {
    return items.is_text() ? std::vector{spelled(items)} : items.each(spelled);
  };
  return {listed(in["without"]), listed(in["slowed"])};
}

void bind_damage(nb::module_& module) { define(module, {{"damaged", call_damaged}, {"surviving", call_surviving}}); }

}  // namespace topoplan::python
