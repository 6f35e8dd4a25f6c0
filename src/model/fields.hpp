// Lists of fields. A type's list names what users see of it, once for every file, for --json and for Python:
//
//   void list_fields(Of<Route>, const auto& field) {
//     field("seconds", &Route::time);      // A member, or a member function.
//     field("route", ids(&Route::route));  // Nodes go by their ids.
//     field("hops", [](const Route& route) { return route.route.size() - 1; });
//   }
//
// The topology's lists are here, and those of results in write/results/.
#pragma once

#include <functional>

#include "base/plain.hpp"
#include "topoplan/topology.hpp"

namespace topoplan::inline model {

template <typename Record>
struct Of {};

/// A field's function may take the topology too.
template <typename Get, typename Record>
decltype(auto) field_value(const Get& get, const Record& record, const Topology& topology) {
  if constexpr (std::invocable<Get, const Record&>) {
    return std::invoke(get, record);
  } else {
    return get(record, topology);
  }
}

/// Of a node, or of each in a list or a list of lists.
template <typename Nodes>
auto ids_of(const Topology& topology, const Nodes& nodes) {
  if constexpr (List<Nodes>) {
    std::vector<decltype(ids_of(topology, nodes.front()))> all;
    all.reserve(nodes.size());
    for (const auto& node : nodes) {
      all.push_back(ids_of(topology, node));
    }
    return all;
  } else if constexpr (Optional<Nodes>) {
    return nodes ? std::optional(ids_of(topology, *nodes)) : std::nullopt;
  } else {
    return std::string_view(topology.nodes().at(nodes).id);
  }
}

auto ids(auto get) {
  return [get](const auto& record, const Topology& topology) { return ids_of(topology, std::invoke(get, record)); };
}

/// For a text that is unknown where it is empty.
template <typename Record, typename Text>
auto unless_empty(Text Record::*member) {
  return [member](const Record& record) {
    return (record.*member).empty() ? std::nullopt : std::optional<std::string_view>(record.*member);
  };
}

void list_fields(Of<Processor>, const auto& field) {
  field("arch", &Processor::arch);
  field("vendor", &Processor::vendor);
  field("family", &Processor::family);
  field("model", &Processor::model);
}

void list_fields(Of<Node>, const auto& field) {
  field("id", &Node::id);
  field("kind", &Node::kind);
  field("host", &Node::host);
  field("ordinal", &Node::ordinal);
  field("name", &Node::name);
  field("memory", &Node::memory);
  field("gflops", &Node::gflops);
  field("forwards", &Node::forwards);
  field("aggregates", &Node::aggregates);
  field("bus_id", &Node::bus_id);
  field("cores", &Node::cores);
  field("unmasked_ordinal", &Node::unmasked_ordinal);
  field("rdma_ports", &Node::rdma_ports);
  field("processor", &Node::processor);
  field("slurm_name", &Node::slurm_name);
  field("slot", &Node::slot);
}

void list_fields(Of<LinkProperties>, const auto& field) {
  field("kind", &LinkProperties::kind);
  field("bandwidth", &LinkProperties::bandwidth);
  field("latency", &LinkProperties::latency);
  field("count", &LinkProperties::count);
  field("generation", &LinkProperties::generation);
  field("status", &LinkProperties::status);
  field("directed", &LinkProperties::directed);
  field("bandwidth_origin", &LinkProperties::bandwidth_origin);
  field("latency_origin", &LinkProperties::latency_origin);
  field("rated_bandwidth", &LinkProperties::rated_bandwidth);
}

void list_fields(Of<Link>, const auto& field) {
  field("from", ids(&Link::from));
  field("to", ids(&Link::to));
  list_fields(Of<LinkProperties>(), field);
}

}  // namespace topoplan::inline model
