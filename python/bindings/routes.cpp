#include "topoplan/routes.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_best_route(const Input& in) {
  const Snapshot topology(in["topology"]);
  const NodeIndex from = topology.node(in["from_"]);
  const NodeIndex to = topology.node(in["to"]);
  const auto size = in["size"].as<std::optional<Bytes>>();
  const Route best = without_gil([&] { return best_route(*topology, from, to, size); });
  return record("Route", {{"route", topology.ids(best.route)},
                          {"bandwidth", best.bandwidth},
                          {"latency", best.latency},
                          {"relays", topology.ids(best.relays)},
                          {"seconds", best.time}});
}

Output call_best_rings(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> devices = topology.ranks(in["devices"]);
  const Rings rings = without_gil([&] { return best_rings(*topology, devices); });
  const auto ring_output = [&](const DeviceRing& ring) {
    return record("DeviceRing", {{"order", topology.ids(ring.order)}, {"route", topology.ids(ring.route)}});
  };
  return record("Rings", {{"best", ring_output(rings.best)},
                          {"bandwidth", rings.bandwidth},
                          {"optimal", rings.optimal},
                          {"relayed", rings.relayed},
                          {"side_by_side", list_of(rings.side_by_side, ring_output)},
                          {"bandwidth_each", rings.bandwidth_each},
                          {"most", rings.most}});
}

Output call_widest_tree(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> devices = topology.ranks(in["devices"]);
  const TreeRequest request{.root = in["root"].given() ? std::optional(topology.node(in["root"])) : std::nullopt,
                            .reduce = in["reduce"].as<bool>()};
  const SpanningTree tree = without_gil([&] { return widest_tree(*topology, devices, request); });
  const auto member_output = [&](const SpanningTree::Member& member) {
    return record("TreeMember", {{"device", topology.id(member.device)},
                                 {"parent", topology.id(member.parent)},
                                 {"children", topology.ids(member.children)}});
  };
  return record("SpanningTree", {{"root", topology.id(tree.root)},
                                 {"members", list_of(tree.members, member_output)},
                                 {"depth", tree.depth},
                                 {"bandwidth", tree.bandwidth},
                                 {"shared_bandwidth", tree.shared_bandwidth},
                                 {"optimal", tree.optimal}});
}

}  // namespace

void bind_routes(nb::module_& module) {
  define(module, {{"best_route", call_best_route}, {"best_rings", call_best_rings}, {"widest_tree", call_widest_tree}});
}

}  // namespace topoplan::python
