#include "snapshot.hpp"

#include <fmt/format.h>

#include "model/device_names.hpp"
#include "topoplan/cluster.hpp"

namespace topoplan::python {

NodeIndex node_named(const DeviceNames& devices, const Input& name) {
  if (name.is_text()) {
    return name.parsed([&](std::string_view word) { return devices.named(word); });
  }
  if (!name.is_integer()) {
    name.refuse_type("an id or an ordinal");
  }
  const auto ordinal = name.as<NodeIndex>();
  return name.blamed_for([&] { return devices.numbered(ordinal); });
}

Snapshot::Snapshot(const Input& input) {
  nb::object topology = input.object();
  if (input.is_text() || nb::hasattr(topology, "__fspath__")) {
    topology = nb::module_::import_("topoplan").attr("load")(topology);
  } else if (!nb::isinstance(topology, class_of<Topology>())) {
    input.refuse_type("a Topology, or a name or path to load");
  }
  const nb::object held = topology.attr("_snapshot");
  topology_ = nb::cast<const Snapshot&>(held).topology_;
}

Topology& Snapshot::edit() {
  if (topology_.use_count() > 1) {
    topology_ = std::make_shared<Topology>(*topology_);
  }
  return *topology_;
}

NodeIndex Snapshot::node(const Input& name) const {
  // Ordinals take a pass over the nodes, which ids can do without.
  const auto found = name.is_text() ? topology_->find(name.as<std::string>()) : std::nullopt;
  return found ? *found : node_named(DeviceNames(**this), name);
}

std::size_t Snapshot::root(const Input& name, const std::vector<NodeIndex>& ranks) const {
  if (!name.is_text()) {
    return name.as<std::size_t>();
  }
  const auto place = std::find(ranks.begin(), ranks.end(), topology_->find(name.as<std::string>()));
  if (place == ranks.end()) {
    name.refuse_value("a rank's number or id");
  }
  return place - ranks.begin();
}

std::vector<NodeIndex> Snapshot::nodes(const Input& names) const {
  if (names.is_text()) {
    return names.parsed([&](const std::string& list) { return select_ranks(**this, {.devices = list}); });
  }
  std::vector<NodeIndex> nodes;
  if (names.given()) {
    const DeviceNames devices(**this);
    names.for_each([&](const Input& name) {
      if (nodes.size() == Topology::max_nodes) {
        throw Error(fmt::format("a list can name at most {} devices", Topology::max_nodes));
      }
      nodes.push_back(node_named(devices, name));
    });
  }
  return nodes;
}

std::vector<NodeIndex> Snapshot::ranks(const Input& names) const {
  if (!names.given()) {
    return topology_->default_ranks();
  }
  if (PyAnySet_Check(names.object().ptr())) {
    names.refuse_type("in an order");
  }
  std::vector<NodeIndex> ranks = nodes(names);
  if (ranks.empty()) {
    names.refuse_value("at least one device");
  }
  std::vector<bool> taken(topology_->nodes().size());
  for (const NodeIndex rank : ranks) {
    const Node& node = topology_->nodes()[rank];
    if (!is_accelerator(node.kind) && node.kind != NodeKind::cpu) {
      throw Error(fmt::format("'{}' is a {}, and not an accelerator or a CPU", node.id, to_string(node.kind)));
    }
    if (taken[rank]) {
      throw Error(fmt::format("the device '{}' is named twice", node.id));
    }
    taken[rank] = true;
  }
  return ranks;
}

nb::object simple_value(const Snapshot& topology) {
  nb::object result = class_of<Topology>()();
  result.attr("_snapshot") = nb::cast(topology, nb::rv_policy::copy);
  return result;
}

}  // namespace topoplan::python
