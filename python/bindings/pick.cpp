#include "topoplan/pick.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_pick(const Input& in) {
  const Snapshot topology(in["topology"]);
  const PickRequest request{.count = in["count"].as<std::size_t>(),
                            .collective = in["collective"].as<Collective>(),
                            .among = topology.ranks(in["among"]),
                            .busy = topology.nodes(in["busy"])};
  const Picked picked = without_gil([&] { return pick(*topology, request); });
  return record(
      "Picked",
      {{"devices", topology.ids(picked.devices)}, {"limit", picked.limit}, {"exhaustive", picked.exhaustive}});
}

}  // namespace

void bind_pick(nb::module_& module) { define(module, {{"pick", call_pick}}); }

}  // namespace topoplan::python
