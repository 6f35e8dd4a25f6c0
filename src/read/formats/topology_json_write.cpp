#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "base/json_reader.hpp"
#include "read/formats/topology_json.hpp"

namespace topoplan::read {
namespace {

/// Adds a member whose value is a number, a boolean or ready JSON. fmt prints the shortest digits that read back
/// as the same double.
template <typename Value>
void put(std::string& object, std::string_view key, const Value& value) {
  object += fmt::format("{}\"{}\": {}", object.empty() ? "{" : ", ", key, value);
}

void put_text(std::string& object, std::string_view key, std::string_view text) { put(object, key, json_string(text)); }

std::string processor_json(const Processor& processor) {
  std::string object;
  put_text(object, "arch", processor.arch);
  if (!processor.vendor.empty()) {
    put_text(object, "vendor", processor.vendor);
  }
  if (processor.family) {
    put(object, "family", *processor.family);
  }
  if (processor.model) {
    put(object, "model", *processor.model);
  }
  return object += '}';
}

std::string node_json(const Node& node) {
  std::string object;
  put_text(object, "id", node.id);
  put_text(object, "kind", to_string(node.kind));
  if (!node.host.empty()) {
    put_text(object, "host", node.host);
  }
  if (node.ordinal) {
    put(object, "ordinal", *node.ordinal);
  }
  if (!node.name.empty()) {
    put_text(object, "name", node.name);
  }
  if (node.memory) {
    put(object, "memory", node.memory->count());
  }
  if (node.gflops) {
    put(object, "gflops", *node.gflops);
  }
  if (node.forwards) {
    put(object, "forwards", true);
  }
  if (node.aggregates) {
    put(object, "aggregates", true);
  }
  if (!node.bus_id.empty()) {
    put_text(object, "bus_id", node.bus_id);
  }
  if (!node.cores.empty()) {
    put_text(object, "cores", node.cores);
  }
  if (node.unmasked_ordinal) {
    put(object, "unmasked_ordinal", *node.unmasked_ordinal);
  }
  if (!node.rdma_ports.empty()) {
    std::vector<std::string> names(node.rdma_ports.size());
    std::ranges::transform(node.rdma_ports, names.begin(), json_string);
    put(object, "rdma_ports", fmt::format("[{}]", fmt::join(names, ", ")));
  }
  if (node.processor) {
    put(object, "processor", processor_json(*node.processor));
  }
  if (!node.slurm_name.empty()) {
    put_text(object, "slurm_name", node.slurm_name);
  }
  if (!node.slot.empty()) {
    put_text(object, "slot", node.slot);
  }
  return object += '}';
}

std::string link_json(const Link& link, const std::vector<Node>& nodes) {
  std::string object;
  put_text(object, "from", nodes[link.from].id);
  put_text(object, "to", nodes[link.to].id);
  put_text(object, "kind", to_string(link.kind));
  if (link.bandwidth) {
    put(object, "bandwidth", link.bandwidth->bytes_per_second());
  }
  if (link.latency) {
    put(object, "latency", link.latency->seconds());
  }
  if (link.count != 1) {
    put(object, "count", link.count);
  }
  if (link.generation) {
    put(object, "generation", *link.generation);
  }
  if (link.status != LinkStatus::active) {
    put_text(object, "status", to_string(link.status));
  }
  if (link.directed) {
    put(object, "directed", true);
  }
  if (link.bandwidth_origin != Origin::reported) {
    put_text(object, "bandwidth_origin", to_string(link.bandwidth_origin));
  }
  if (link.latency_origin != Origin::reported) {
    put_text(object, "latency_origin", to_string(link.latency_origin));
  }
  return object += '}';
}

template <typename Item, typename ToJson>
void write_array(std::ostream& out, std::string_view key, const std::vector<Item>& items, const ToJson& json) {
  out << ",\n \"" << key << "\": [";
  std::string_view separator = "\n  ";
  for (const Item& item : items) {
    out << separator << json(item);
    separator = ",\n  ";
  }
  out << ']';
}

}  // namespace

void write_topology_json(const Topology& topology, std::ostream& out) {
  out << R"({"format": "topoplan-topology", "version": 1)";
  if (!topology.warnings().empty()) {
    write_array(out, "warnings", topology.warnings(), json_string);
  }
  write_array(out, "nodes", topology.nodes(), node_json);
  write_array(out, "links", topology.links(), [&](const Link& link) { return link_json(link, topology.nodes()); });
  out << "}\n";
}

}  // namespace topoplan::read
