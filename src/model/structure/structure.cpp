#include "model/structure/structure.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "model/structure/hosts.hpp"
#include "topoplan/query.hpp"

namespace topoplan::inline model::inline structure {
namespace {

using Cables = std::vector<std::pair<NodeIndex, NodeIndex>>;

Layer layer_by_kind(const Link& link, const Node& from, const Node& to) {
  if (link.kind == LinkKind::network) {
    // Some accelerators, such as Gaudi, use Ethernet within their box too.
    const bool inside =
        is_accelerator(from.kind) && is_accelerator(to.kind) && !from.host.empty() && from.host == to.host;
    return inside ? Layer::scale_up : Layer::network;
  }
  const auto is_hosts_own = [](const Node& end) { return end.kind == NodeKind::cpu || end.kind == NodeKind::nic; };
  return link.kind == LinkKind::pcie || link.kind == LinkKind::shared_memory || is_hosts_own(from) || is_hosts_own(to)
             ? Layer::host
             : Layer::scale_up;
}

/// Gives the switches their heights, and returns the trunks between them in batches: among the leaves, from the leaves
/// to the spines, and so on.
std::map<std::uint32_t, Cables> climb(Cables trunks, Switches& switches) {
  std::ranges::sort(trunks);
  std::vector<std::uint32_t>& height = switches.height;
  std::map<std::uint32_t, Cables> batches;
  Nodes queue = switches.leaves;
  for (std::size_t next = 0; next < queue.size(); ++next) {
    for (const auto& [near, far] : std::ranges::equal_range(trunks, queue[next], {}, &Cables::value_type::first)) {
      if (height[far] == absent) {
        height[far] = height[near] + 1;
        queue.push_back(far);
      }
      batches[height[near] + height[far]].emplace_back(near, far);
    }
  }
  return batches;
}

/// `pods` has joined each island with its leaves.
void find_levels(const std::map<std::uint32_t, Cables>& batches, DisjointSets& pods, const Nodes& ranks,
                 Switches& switches) {
  const std::size_t size = switches.height.size();
  DisjointSets planes(size);
  const auto add_level = [&] {
    const Tier joined = tier_of(planes, size, switches.leaves);
    std::vector<std::uint32_t> plane;
    for (const NodeIndex leaf : switches.leaves) {
      plane.push_back(joined.group[leaf]);
    }
    if (switches.levels.empty() || plane != switches.levels.back().plane) {
      switches.levels.push_back({std::move(plane), tier_of(pods, size, ranks)});
    }
  };
  add_level();
  for (const auto& [heights, trunks] : batches) {
    for (const auto& [near, far] : trunks) {
      planes.join(near, far);
      pods.join(near, far);
    }
    add_level();
  }
}

/// Puts the leaves of every plane side by side.
void number_leaves(Switches& switches) {
  std::vector<std::uint32_t> order(switches.leaves.size());
  std::iota(order.begin(), order.end(), 0);
  for (const SwitchLevel& level : switches.levels) {
    std::ranges::stable_sort(order, {}, [&](std::uint32_t leaf) { return level.plane[leaf]; });
  }
  for (SwitchLevel& level : switches.levels) {
    std::vector<std::uint32_t> plane(order.size());
    for (std::size_t leaf = 1; leaf < order.size(); ++leaf) {
      plane[leaf] = plane[leaf - 1] + (level.plane[order[leaf]] == level.plane[order[leaf - 1]] ? 0 : 1);
    }
    level.plane = std::move(plane);
  }
  const Nodes before = switches.leaves;
  switches.leaf_of.assign(switches.height.size(), absent);
  for (std::uint32_t leaf = 0; leaf < order.size(); ++leaf) {
    switches.leaves[leaf] = before[order[leaf]];
    switches.leaf_of[switches.leaves[leaf]] = leaf;
  }
}

}  // namespace

Structure::Structure(const Topology& topology, std::span<const NodeIndex> ranks)
    : topology_(&topology), ranks_(ranks.begin(), ranks.end()) {
  std::vector<bool> usable(topology.nodes().size());
  std::transform(topology.nodes().begin(), topology.nodes().end(), usable.begin(),
                 [](const Node& node) { return forwards_traffic(node); });
  for (const NodeIndex rank : ranks) {
    usable[NodeRef(rank).index_in(topology)] = true;
  }
  sort_into_layers([&](const Link& link) { return usable[link.from] && usable[link.to]; });
  if (std::ranges::count(topology.links(), LinkKind::network, &Link::kind) == 0) {
    guess_network();
  }
}

Structure::Structure(const Topology& topology, const Network& network)
    : topology_(&topology), network_(&network), ranks_(network.ranks()) {
  sort_into_layers([&](const Link& link) {
    const ArcIndex arc = network.find(network.node_for(link.from), network.node_for(link.to));
    return arc != absent && network.twin(arc) != absent;
  });
  for (Wire& wire : wires_) {
    wire = {network.node_for(wire.from), network.node_for(wire.to), wire.layer};
  }
}

void Structure::sort_into_layers(const std::function<bool(const Link&)>& is_used) {
  const std::vector<Node>& nodes = topology_->nodes();
  wires_.reserve(topology_->links().size());
  for (const Link& link : topology_->links()) {
    const bool used = link.status == LinkStatus::active && link.from != link.to && is_used(link);
    wires_.push_back(
        {link.from, link.to, used ? layer_by_kind(link, nodes[link.from], nodes[link.to]) : Layer::unused});
  }
}

/// Where a file calls no link a network link, the network is those of no stated kind that lie outside the hosts.
void Structure::guess_network() {
  const Hosts hosts(*topology_, ranks_);
  for (std::size_t index = 0; hosts.job_spans_hosts() && index < wires_.size(); ++index) {
    Wire& wire = wires_[index];
    const LinkKind kind = topology_->links()[index].kind;
    const bool inside = hosts.number_of(wire.from) == hosts.number_of(wire.to) && hosts.number_of(wire.to) != absent;
    if (wire.layer != Layer::unused && !inside && (kind == LinkKind::other || kind == LinkKind::unknown)) {
      wire.layer = Layer::network;
    }
  }
}

const Node& Structure::node(NodeIndex number) const {
  return topology_->nodes()[network_ != nullptr ? network_->original(number) : number];
}

Tier Structure::joined_by(std::initializer_list<Layer> layers, std::span<const NodeIndex> numbered_by) const {
  DisjointSets sets(topology_->nodes().size());
  for (const Wire& wire : wires_) {
    if (std::ranges::find(layers, wire.layer) != layers.end()) {
      sets.join(wire.from, wire.to);
    }
  }
  return tier_of(sets, topology_->nodes().size(), numbered_by);
}

std::vector<bool> Structure::find_switches(const Tier& islands) const {
  std::unordered_set<std::string_view> job_hosts{""};
  for (const NodeIndex rank : ranks_) {
    job_hosts.insert(node(rank).host);
  }
  std::vector<bool> is_switch(islands.group.size());
  for (NodeIndex number = 0; number < is_switch.size(); ++number) {
    is_switch[number] = islands.group[number] == absent && job_hosts.contains(node(number).host);
  }
  return is_switch;
}

Switches Structure::switches_above(const Tier& islands) const {
  const std::vector<bool> is_switch = find_switches(islands);
  Switches switches{.leaves = {}, .leaf_of = {}, .height = std::vector(is_switch.size(), absent), .levels = {}};
  Nodes first_in(islands.group_count, absent);
  DisjointSets pods(is_switch.size());
  for (NodeIndex number = 0; number < is_switch.size(); ++number) {
    if (const std::uint32_t island = islands.group[number]; island != absent) {
      first_in[island] = std::min(first_in[island], number);
      pods.join(number, first_in[island]);
    }
  }
  Cables trunks;
  for (const Wire& wire : wires_) {
    for (const auto& [near, far] : {std::pair(wire.from, wire.to), std::pair(wire.to, wire.from)}) {
      if (wire.layer == Layer::unused || !is_switch[far]) {
        continue;
      }
      if (is_switch[near]) {
        trunks.emplace_back(near, far);
      } else if (islands.group[near] != absent) {
        pods.join(far, near);
        if (std::exchange(switches.height[far], 1) == absent) {
          switches.leaves.push_back(far);
        }
      }
    }
  }
  std::ranges::sort(switches.leaves);
  find_levels(climb(std::move(trunks), switches), pods, ranks_, switches);
  number_leaves(switches);
  return switches;
}

std::vector<bool> Structure::has_nvls() const {
  std::vector<bool> has(topology_->nodes().size());
  for (const Wire& wire : wires_) {
    if (wire.layer == Layer::scale_up) {
      has[wire.from] = has[wire.from] || node(wire.to).aggregates;
      has[wire.to] = has[wire.to] || node(wire.from).aggregates;
    }
  }
  return has;
}

}  // namespace topoplan::inline model::inline structure
