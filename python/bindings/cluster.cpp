#include "topoplan/cluster.hpp"

#include "module.hpp"

namespace topoplan::python {
namespace {

Output call_replicate(const Input& in) {
  const Snapshot box(in["box"]);
  const auto nodes = in["nodes"].as<std::size_t>();
  const ReplicateOptions options{in["network_bandwidth"].as<std::optional<Bandwidth>>()};
  return topology_output(without_gil([&] { return replicate(*box, nodes, options); }));
}

Output call_expand_hosts(const Input& in) { return expand_hosts(in["hosts"].as<std::string>()); }

Output call_select_hosts(const Input& in) {
  const Snapshot cluster(in["cluster"]);
  const auto hosts = in["hosts"].as<std::string>();
  return topology_output(without_gil([&] { return select_hosts(*cluster, hosts); }));
}

Output call_select_ranks(const Input& in) {
  const Snapshot topology(in["topology"]);
  if (!in["devices_per_node"].given()) {
    return topology.ids(topology.ranks(in["devices"]));
  }
  if (in["devices"].given()) {
    throw Error("give either devices or devices_per_node, not both");
  }
  return topology.ids(select_ranks(*topology, {.devices_per_node = in["devices_per_node"].as<std::size_t>()}));
}

Output call_job_ranks(const Input& in) {
  const Snapshot topology(in["topology"]);
  const std::vector<NodeIndex> ranks = topology.ranks(in["ranks"]);
  if (ranks.empty()) {
    throw Error("the topology has no accelerators and no CPUs to be ranks");
  }
  return topology.ids(ranks);
}

Output call_find_device(const Input& in) {
  const Snapshot topology(in["topology"]);
  return topology.id(topology.node(in["device"]));
}

}  // namespace

void bind_cluster(nb::module_& module) {
  define(module, {{"replicate", call_replicate},
                  {"expand_hosts", call_expand_hosts},
                  {"select_hosts", call_select_hosts},
                  {"select_ranks", call_select_ranks},
                  {"job_ranks", call_job_ranks},
                  {"find_device", call_find_device}});
}

}  // namespace topoplan::python
