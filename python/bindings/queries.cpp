// Questions about a topology, and its routes, rings and trees.
#include <limits>

#include "module.hpp"

namespace topoplan::python {
namespace {

std::vector<double> flat_bandwidths(const Topology& topology, const std::vector<NodeIndex>& devices) {
  const BandwidthMatrix matrix = bandwidth_matrix(topology, devices);
  std::vector<double> flat;
  flat.reserve(devices.size() * devices.size());
  for (const auto& row : matrix) {
    for (const std::optional<Bandwidth>& entry : row) {
      flat.push_back(entry ? entry->bytes_per_second() : std::numeric_limits<double>::quiet_NaN());
    }
  }
  return flat;
}

}  // namespace

void bind_queries(Module& module) {
  module.define("link_between", [](const Snapshot& topology, const Input& in) {
    const NodeIndex from = topology.node(in["from_"]);
    const NodeIndex to = topology.node(in["to"]);
    const std::optional<LinkProperties> link = link_between(*topology, from, to);
    return link ? std::optional(Link{*link, from, to}) : std::nullopt;
  });
  module.define("connection", [](const Snapshot& topology, const Input& in) {
    return without_gil(connection, *topology, topology.node(in["from_"]), topology.node(in["to"]));
  });
  module.define("nvlink_between", [](const Snapshot& topology, const Input& in) {
    return without_gil(nvlink_between, *topology, topology.node(in["from_"]), topology.node(in["to"]));
  });
  module.define("bandwidth_matrix", [](const Snapshot& topology, const Input& in) {
    const auto devices = in["devices"].given() ? topology.nodes(in["devices"]) : topology->default_ranks();
    return array_of(without_gil(flat_bandwidths, *topology, devices), "REAL")
        .attr("reshape")(devices.size(), devices.size());
  });
  module.define("fastest_peer", [](const Snapshot& topology, const Input& in) {
    return ids_of(*topology, without_gil(fastest_peer, *topology, topology.node(in["device"])));
  });
  module.define("devices_of", [](const Snapshot& topology, const Input& in) {
    return ids_of(*topology, devices_of(*topology, in["kind"].as<NodeKind>()));
  });
  module.define("total_memory", [](const Snapshot& topology, const Input& in) {
    return total_memory(*topology, in["kind"].as<NodeKind>());
  });
  module.define("classify", [](const Snapshot& topology, const Input& in) {
    const auto devices = in["devices"].given() ? topology.ranks(in["devices"]) : std::vector<NodeIndex>();
    return without_gil([&] { return devices.empty() ? classify(*topology) : classify(*topology, devices); });
  });
  module.define("best_route", [](const Snapshot& topology, const Input& in) {
    return without_gil(best_route, *topology, topology.node(in["from_"]), topology.node(in["to"]),
                       in["size"].as<std::optional<Bytes>>());
  });
  module.define("best_rings", [](const Snapshot& topology, const Input& in) {
    return without_gil(best_rings, *topology, topology.ranks(in["devices"]));
  });
  module.define("widest_tree", [](const Snapshot& topology, const Input& in) {
    const TreeRequest request{.root = in["root"].given() ? std::optional(topology.node(in["root"])) : std::nullopt,
                              .reduce = in["reduce"].as<bool>()};
    return without_gil(widest_tree, *topology, topology.ranks(in["devices"]), request);
  });
}

}  // namespace topoplan::python
