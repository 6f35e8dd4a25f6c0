#include "topoplan/query.hpp"

#include <limits>

#include "arrays.hpp"
#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

struct NodePair {
  explicit NodePair(const Input& in)
      : topology(in["topology"]), from(topology.node(in["from_"])), to(topology.node(in["to"])) {}

  Snapshot topology;
  NodeIndex from;
  NodeIndex to;
};

Output call_link_between(const Input& in) {
  const NodePair pair(in);
  return none_or(link_between(*pair.topology, pair.from, pair.to), [&](const LinkProperties& link) {
    return link_output(pair.topology, {link, pair.from, pair.to});
  });
}

Output call_connection(const Input& in) {
  const NodePair pair(in);
  return none_or(
      without_gil([&] { return connection(*pair.topology, pair.from, pair.to); }), [&](const Connection& found) {
        return record(
            "Connection",
            {{"route", pair.topology.ids(found.route)}, {"bandwidth", found.bandwidth}, {"latency", found.latency}});
      });
}

Output call_nvlink_between(const Input& in) {
  const NodePair pair(in);
  return none_or(without_gil([&] { return nvlink_between(*pair.topology, pair.from, pair.to); }),
                 [](const NvlinkDetails& found) {
                   return record("NvlinkDetails", {{"count", found.count},
                                                   {"generation", found.generation},
                                                   {"bandwidth", found.bandwidth},
                                                   {"status", found.status},
                                                   {"switched", found.switched}});
                 });
}

Output call_bandwidth_matrix(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> devices =
      in["devices"].given() ? topology.nodes(in["devices"]) : topology->default_ranks();
  const std::vector<double> entries = without_gil([&] {
    const BandwidthMatrix matrix = bandwidth_matrix(*topology, devices);
    std::vector<double> flat;
    flat.reserve(devices.size() * devices.size());
    for (const auto& row : matrix) {
      for (const std::optional<Bandwidth>& entry : row) {
        flat.push_back(entry ? entry->bytes_per_second() : std::numeric_limits<double>::quiet_NaN());
      }
    }
    return flat;
  });
  return array_of(entries, "REAL").object().attr("reshape")(devices.size(), devices.size());
}

Output call_fastest_peer(const Input& in) {
  const Snapshot topology(in["topology"]);
  const NodeIndex device = topology.node(in["device"]);
  return topology.id(without_gil([&] { return fastest_peer(*topology, device); }));
}

Output call_devices_of(const Input& in) {
  const Snapshot topology(in["topology"]);
  return topology.ids(devices_of(*topology, in["kind"].as<NodeKind>()));
}

Output call_total_memory(const Input& in) { return total_memory(*Snapshot(in["topology"]), in["kind"].as<NodeKind>()); }

Output call_classify(const Input& in) {
  const Snapshot topology(in["topology"]);
  if (!in["devices"].given()) {
    return without_gil([&] { return classify(*topology); });
  }
  const std::vector<NodeIndex> devices = topology.ranks(in["devices"]);
  return without_gil([&] { return classify(*topology, devices); });
}

}  // namespace

void bind_query(nb::module_& module) {
  define(module, {{"link_between", call_link_between},
                  {"connection", call_connection},
                  {"nvlink_between", call_nvlink_between},
                  {"bandwidth_matrix", call_bandwidth_matrix},
                  {"fastest_peer", call_fastest_peer},
                  {"devices_of", call_devices_of},
                  {"total_memory", call_total_memory},
                  {"classify", call_classify}});
}

}  // namespace topoplan::python
