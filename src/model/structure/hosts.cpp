#include "model/structure/hosts.hpp"

#include <algorithm>
#include <unordered_map>

#include "topoplan/query.hpp"

namespace topoplan::inline model::inline structure {

Hosts::Hosts(const Topology& topology, std::span<const NodeIndex> ranks) {
  const std::vector<Node>& nodes = topology.nodes();
  const auto named = std::ranges::find_if(nodes, [](const Node& node) { return !node.host.empty(); });
  const bool one_name = named != nodes.end() && std::all_of(named, nodes.end(), [&](const Node& node) {
                          return node.host.empty() || node.host == named->host;
                        });
  std::unordered_map<std::string_view, std::uint32_t> numbers;
  std::uint32_t last = absent;
  const auto number_for = [&](const Node& node) {
    // A host's nodes mostly come in a row, which spares the look-up.
    if (const std::string_view name = one_name ? named->host : node.host; last == absent || hosts_[last].name != name) {
      last = numbers.try_emplace(name, tier_.group_count).first->second;
      if (last == tier_.group_count) {
        hosts_.push_back({name});
        ++tier_.group_count;
      }
    }
    return last;
  };
  for (const NodeIndex rank : ranks) {
    const std::uint32_t number = number_for(nodes[NodeRef(rank).index_in(topology)]);
    hosts_[number].ranks.push_back(rank);
  }
  in_job_ = hosts_.size();
  tier_.group.assign(nodes.size(), absent);
  for (NodeIndex index = 0; index < nodes.size(); ++index) {
    const Node& node = nodes[index];
    if (node.kind == NodeKind::switch_ && node.host.empty() && named != nodes.end()) {
      continue;
    }
    tier_.group[index] = number_for(node);
    Host& host = hosts_[tier_.group[index]];
    host.nodes.push_back(index);
    if (is_accelerator(node.kind) || node.kind == NodeKind::nic) {
      (node.kind == NodeKind::nic ? host.nics : host.accelerators).push_back(index);
    }
  }
}

std::size_t Hosts::count() const {
  const auto is_stray = [&](const Host& host) { return host.name.empty() && host.ranks.empty() && hosts_.size() > 1; };
  return hosts_.size() - std::ranges::count_if(hosts_, is_stray);
}

std::vector<std::vector<const Link*>> Hosts::links(const Topology& topology) const {
  std::vector<std::vector<const Link*>> links(hosts_.size());
  for (const Link& link : topology.links()) {
    if (number_of(link.from) != absent) {
      links[number_of(link.from)].push_back(&link);
    }
    if (number_of(link.to) != absent && number_of(link.to) != number_of(link.from)) {
      links[number_of(link.to)].push_back(&link);
    }
  }
  return links;
}

std::string_view local_id(const Node& node) {
  const std::size_t length = node.host.size() + 1;
  const bool prefixed = node.id.size() > length && node.id.starts_with(node.host) && node.id[length - 1] == '/';
  return std::string_view(node.id).substr(prefixed ? length : 0);
}

}  // namespace topoplan::inline model::inline structure
