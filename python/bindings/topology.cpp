#include "topoplan/topology.hpp"

#include <set>

#include "model/spellings.hpp"
#include "module.hpp"
#include "shared.hpp"

namespace topoplan::python {
namespace {

Output processor_output(const Processor& processor) {
  return record("Processor", {{"arch", processor.arch},
                              {"vendor", processor.vendor},
                              {"family", processor.family},
                              {"model", processor.model}});
}

Processor processor_input(const Input& in) {
  in.require_instance("Processor");
  return {in["arch"].as<std::string>(), in["vendor"].as<std::string>(), in["family"].as<std::optional<int>>(),
          in["model"].as<std::optional<int>>()};
}

Output node_output(const Node& node) {
  return record("Node", {{"id", node.id},
                         {"kind", node.kind},
                         {"host", node.host},
                         {"ordinal", node.ordinal},
                         {"name", node.name},
                         {"memory", node.memory},
                         {"gflops", node.gflops},
                         {"forwards", node.forwards},
                         {"aggregates", node.aggregates},
                         {"bus_id", node.bus_id},
                         {"cores", node.cores},
                         {"unmasked_ordinal", node.unmasked_ordinal},
                         {"rdma_ports", nb::object(nb::tuple(Output(node.rdma_ports).object()))},
                         {"processor", none_or(node.processor, processor_output)},
                         {"slurm_name", node.slurm_name},
                         {"slot", node.slot}});
}

/// Its owner keeps it alive.
Snapshot& snapshot_to_edit(const Input& topology) { return nb::cast<Snapshot&>(topology["_snapshot"].object()); }

Output call_add_node(const Input& in) {
  Node node;
  in["id"].into(node.id);
  in["kind"].into(node.kind);
  in["host"].into(node.host);
  in["ordinal"].into(node.ordinal);
  in["name"].into(node.name);
  in["memory"].into(node.memory);
  in["gflops"].into(node.gflops);
  in["forwards"].into(node.forwards);
  in["aggregates"].into(node.aggregates);
  in["bus_id"].into(node.bus_id);
  in["cores"].into(node.cores);
  in["unmasked_ordinal"].into(node.unmasked_ordinal);
  in["rdma_ports"].into(node.rdma_ports);
  if (in["processor"].given()) {
    node.processor = processor_input(in["processor"]);
  }
  in["slurm_name"].into(node.slurm_name);
  in["slot"].into(node.slot);
  snapshot_to_edit(in["self"]).edit().add_node(std::move(node));
  return std::nullopt;
}

Output call_add_link(const Input& in) {
  LinkProperties link{.kind = LinkKind(in["kind"].one_of(link_kind_names)),
                      .status = LinkStatus(in["status"].one_of(link_status_names)),
                      .bandwidth_origin = Origin(in["bandwidth_origin"].one_of(origin_names)),
                      .latency_origin = Origin(in["latency_origin"].one_of(origin_names))};
  in["bandwidth"].into(link.bandwidth);
  in["latency"].into(link.latency);
  in["count"].into(link.count);
  in["generation"].into(link.generation);
  in["directed"].into(link.directed);
  const auto from = in["from_"].as<std::string>();
  const auto to = in["to"].as<std::string>();
  snapshot_to_edit(in["self"]).edit().add_link(from, to, link);
  return std::nullopt;
}

Output call_warn(const Input& in) {
  auto warning = in["warning"].as<std::string>();
  snapshot_to_edit(in["self"]).edit().warn(std::move(warning));
  return std::nullopt;
}

Output call_nodes(const Input& in) { return list_of(Snapshot(in["topology"])->nodes(), node_output); }

Output call_links(const Input& in) {
  const Snapshot topology(in["topology"]);
  return list_of(topology->links(), [&](const Link& link) { return link_output(topology, link); });
}

Output call_warnings(const Input& in) { return Snapshot(in["topology"])->warnings(); }

Output call_find(const Input& in) { return Snapshot(in["topology"])->find(in["id"].as<std::string>()); }

Output call_index(const Input& in) { return Snapshot(in["topology"])->index(in["id"].as<std::string>()); }

Output call_copy(const Input& in) { return Snapshot(in["topology"]).output(); }

Output call_equal(const Input& in) { return *Snapshot(in["topology"]) == *Snapshot(in["other"]); }

/// Accelerators, hosts, nodes and links.
Output call_counts(const Input& in) {
  const Snapshot topology(in["topology"]);
  std::size_t accelerators = 0;
  std::set<std::string_view> hosts;
  for (const Node& node : topology->nodes()) {
    accelerators += is_accelerator(node.kind) ? 1 : 0;
    if (is_accelerator(node.kind) || node.kind == NodeKind::cpu) {
      hosts.insert(node.host);
    }
  }
  return std::vector{accelerators, hosts.size(), topology->nodes().size(), topology->links().size()};
}

}  // namespace

Output link_output(const Snapshot& topology, const Link& link) {
  return record("Link", {{"from_", topology.id(link.from)},
                         {"to", topology.id(link.to)},
                         {"kind", link.kind},
                         {"bandwidth", link.bandwidth},
                         {"latency", link.latency},
                         {"count", link.count},
                         {"generation", link.generation},
                         {"status", link.status},
                         {"directed", link.directed},
                         {"bandwidth_origin", link.bandwidth_origin},
                         {"latency_origin", link.latency_origin}});
}

void bind_topology(nb::module_& module) {
  define(module, {{"add_node", call_add_node},
                  {"add_link", call_add_link},
                  {"warn", call_warn},
                  {"nodes", call_nodes},
                  {"links", call_links},
                  {"warnings", call_warnings},
                  {"find", call_find},
                  {"index", call_index},
                  {"copy", call_copy},
                  {"equal", call_equal},
                  {"counts", call_counts}});
}

}  // namespace topoplan::python
