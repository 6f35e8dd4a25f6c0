#include "model/runtime_names.hpp"

#include <algorithm>
#include <array>
#include <set>
#include "model/host_names.hpp"

namespace topoplan::inline model {
namespace {

std::vector<std::string> verbs_names(const Node& nic) {
  if (!nic.rdma_ports.empty()) {
    return nic.rdma_ports;
  }
  for (const std::string& name : {nic.name, nic.id.substr(nic.id.rfind('/') + 1)}) {
    if (is_verbs_name(name)) {
      return {name};
    }
  }
  return {};
}

struct NicLinks {
  std::vector<const Link*> cables;
  std::vector<const Link*> slots;
};

bool carries_traffic(const Link* link) { return link->status == LinkStatus::active; }

/// As many cables as ports belong to them in order. Otherwise the ports share what the cables carry.
std::vector<RdmaPort> ports_on(const Node& nic, const NicLinks& links, bool host_is_cabled) {
  const std::vector<std::string> names = verbs_names(nic);
  const bool paired = links.cables.size() == names.size();
  const bool seated = links.slots.empty() || std::ranges::any_of(links.slots, carries_traffic);
  std::vector<RdmaPort> ports;
  for (const std::string& name : names) {
    RdmaPort port{.name = name, .works = seated && links.cables.empty() && !host_is_cabled};
    for (const Link* cable : paired ? std::vector{links.cables[ports.size()]} : links.cables) {
      port.works = port.works || (seated && carries_traffic(cable));
      if (carries_traffic(cable) && cable->bandwidth && cable->bandwidth_origin != Origin::assumed) {
        const double share = (paired ? 1 : 1 / static_cast<double>(names.size())) * (cable->directed ? 0.5 : 1);
        port.rate = port.rate.value_or(Bandwidth()) + *cable->bandwidth * share;
      }
    }
    ports.push_back(std::move(port));
  }
  return ports;
}

}  // namespace

std::unordered_map<std::string_view, std::string_view> slurm_names(const Topology& topology) {
  std::unordered_map<std::string_view, std::string_view> names;
  for (const Node& node : topology.nodes()) {
    if (!node.slurm_name.empty()) {
      names[node.host] = node.slurm_name;
    } else {
      names.try_emplace(node.host, without_domain(node.host));
    }
  }
  std::unordered_map<std::string_view, int> bearers;
  for (const auto& [host, name] : names) {
    ++bearers[name];
  }
  for (auto& [host, name] : names) {
    name = bearers[name] > 1 ? host : name;
  }
  return names;
}

std::map<NodeIndex, std::vector<RdmaPort>> rdma_ports(const Topology& topology) {
  const std::vector<Node>& nodes = topology.nodes();
  std::map<NodeIndex, NicLinks> nics;
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    if (nodes[index].kind == NodeKind::nic && !verbs_names(nodes[index]).empty()) {
      nics.try_emplace(index);
    }
  }
  std::set<std::string_view> cabled_hosts;
  for (const Link& link : topology.links()) {
    for (const NodeIndex end : {link.from, link.to}) {
      const auto nic = nodes[end].kind == NodeKind::nic ? nics.find(end) : nics.end();
      if (nic == nics.end()) {
        continue;
      }
      (link.kind == LinkKind::network ? nic->second.cables : nic->second.slots).push_back(&link);
      if (link.kind == LinkKind::network && carries_traffic(&link)) {
        cabled_hosts.insert(nodes[end].host);
      }
    }
  }
  std::map<NodeIndex, std::vector<RdmaPort>> ports;
  for (const auto& [nic, links] : nics) {
    ports[nic] = ports_on(nodes[nic], links, cabled_hosts.contains(nodes[nic].host));
  }
  return ports;
}

bool is_verbs_name(std::string_view name) {
  constexpr auto stems = std::to_array<std::string_view>(
      {"mlx", "bnxt_re", "ionic_", "irdma", "erdma", "hfi1_", "ibp", "ibP", "ibs", "roce", "rdmap", "efa_"});
  return std::ranges::any_of(stems, [&](std::string_view stem) { return name.starts_with(stem); });
}

}  // namespace topoplan::inline model
