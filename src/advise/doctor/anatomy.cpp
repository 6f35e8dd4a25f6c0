#include "advise/doctor/anatomy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "advise/doctor/prose.hpp"
#include "base/disjoint_sets.hpp"
#include "base/letters.hpp"
#include "model/adjacency.hpp"
#include "topoplan/query.hpp"

namespace topoplan::advise::diagnosis {

Anatomy::Anatomy(const Topology& topology, Nodes ranks)
    : topology_(&topology),
      ranks_(ranks.empty() ? topology.default_ranks() : std::move(ranks)),
      seats_(topology.nodes().size()) {
  for (const NodeIndex rank : ranks_) {
    if (std::exchange(seats_[NodeRef(rank).index_in(topology)].is_rank, true)) {
      throw Error(fmt::format("'{}' is among the ranks twice", node(rank).id));
    }
    job_spans_hosts_ = job_spans_hosts_ || node(rank).host != node(ranks_.front()).host;
  }
  for (const Link& link : topology.links()) {
    seats_[link.from].links.push_back(&link);
    if (link.to != link.from) {
      seats_[link.to].links.push_back(&link);
    }
  }
  // A file may show PCIe switches and no CPU.
  for (const NodeKind kind : {NodeKind::cpu, NodeKind::switch_}) {
    for (NodeIndex root = 0; root < seats_.size(); ++root) {
      if (node(root).kind == kind && seats_[root].uplink == nullptr) {
        grow_pcie_tree(root);
      }
    }
  }
  find_islands();
  sort_into_hosts();
}

void Anatomy::grow_pcie_tree(NodeIndex root) {
  constexpr std::size_t deepest = 16;
  const std::optional<NodeIndex> cpu = node(root).kind == NodeKind::cpu ? std::optional(root) : std::nullopt;
  Nodes queue{root};
  for (std::size_t next = 0; next < queue.size(); ++next) {
    const NodeIndex parent = queue[next];
    for (const Link* link : seats_[parent].links) {
      const NodeIndex child = far_end(*link, parent);
      const NodeKind kind = node(child).kind;
      Seat& seat = seats_[child];
      if (parent == cpu && is_accelerator(kind) && (link->kind == LinkKind::nvlink || link->kind == LinkKind::other)) {
        seat.coherent = true;
        seat.cpu = cpu;
      }
      if (link->kind != LinkKind::pcie || link->status == LinkStatus::unsupported || kind == NodeKind::cpu ||
          child == root || seat.uplink != nullptr || seats_[parent].above.size() >= deepest) {
        continue;
      }
      seat.uplink = link;
      seat.cpu = cpu ? cpu : seat.cpu;
      seat.above = seats_[parent].above;
      if (parent != cpu) {
        seat.above.insert(seat.above.begin(), parent);
      }
      if (kind == NodeKind::switch_) {
        queue.push_back(child);
      } else {
        list_below_switches(child);
      }
    }
  }
}

void Anatomy::list_below_switches(NodeIndex device) {
  if (is_idle_nic(device)) {
    return;
  }
  for (const NodeIndex upper : seats_[device].above) {
    (node(device).kind == NodeKind::nic ? seats_[upper].nics_below : seats_[upper].accelerators_below)
        .push_back(device);
  }
}

void Anatomy::find_islands() {
  const auto carries = [&](NodeIndex end) {
    const Node& own = node(end);
    return own.kind == NodeKind::switch_ ||
           (is_accelerator(own.kind) && (seats_[end].is_rank || forwards_traffic(own)));
  };
  DisjointSets groups(seats_.size());
  for (const Link& link : topology_->links()) {
    if (link.status == LinkStatus::active && link.kind != LinkKind::pcie && link.kind != LinkKind::shared_memory &&
        carries(link.from) && carries(link.to)) {
      groups.join(link.from, link.to);
    }
  }
  for (NodeIndex index = 0; index < seats_.size(); ++index) {
    seats_[index].island = groups.of(index);
  }
}

void Anatomy::sort_into_hosts() {
  std::unordered_map<std::string_view, std::size_t> places;
  const auto host_of = [&](NodeIndex index) -> Host& {
    const auto [found, is_new] = places.emplace(node(index).host, hosts_.size());
    return is_new ? hosts_.emplace_back(Host{found->first}) : hosts_[found->second];
  };
  for (NodeIndex index = 0; index < seats_.size(); ++index) {
    if (is_accelerator(node(index).kind)) {
      host_of(index).accelerators.push_back(index);
    } else if (node(index).kind == NodeKind::nic) {
      host_of(index).nics.push_back(index);
    } else if (seats_[index].uplink != nullptr) {
      host_of(index).pcie_switches.push_back(index);
    }
  }
  for (const NodeIndex rank : ranks_) {
    if (is_accelerator(node(rank).kind)) {
      host_of(rank).ranks.push_back(rank);
    }
  }
}

std::string_view Anatomy::local_id(NodeIndex index) const {
  const Node& own = node(index);
  return std::string_view(own.id).substr(own.id.starts_with(own.host + '/') ? own.host.size() + 1 : 0);
}

std::string Anatomy::label(NodeIndex index) const {
  const Node& own = node(index);
  const bool is_device_name = own.kind == NodeKind::nic && !own.name.empty() && is_digit(own.name.back()) &&
                              own.name == words::lower(own.name) && own.name.find(' ') == std::string::npos;
  return is_device_name && !own.id.ends_with(own.name) ? fmt::format("{} ({})", own.name, own.id) : own.id;
}

std::string Anatomy::ids(const Nodes& nodes) const {
  std::vector<std::string> names(nodes.size());
  std::transform(nodes.begin(), nodes.end(), names.begin(), [&](NodeIndex index) { return label(index); });
  return first_few(names, ", ");
}

std::string Anatomy::listed(const std::vector<Nodes>& groups) const {
  std::vector<std::string> texts(groups.size());
  std::transform(groups.begin(), groups.end(), texts.begin(),
                 [&](const Nodes& group) { return '{' + ids(group) + '}'; });
  return first_few(texts, ", ");
}

bool Anatomy::in_one_island(const Nodes& ranks) const {
  return std::all_of(ranks.begin(), ranks.end(),
                     [&](NodeIndex rank) { return seats_[rank].island == seats_[ranks.front()].island; });
}

bool Anatomy::is_beside_accelerator(NodeIndex nic) const {
  const Nodes& above = seats_[nic].above;
  return !above.empty() && !seats_[above.back()].accelerators_below.empty();
}

bool Anatomy::is_idle_nic(NodeIndex nic) const {
  return node(nic).kind == NodeKind::nic && has_port(nic, LinkStatus::unsupported) &&
         !has_port(nic, LinkStatus::active);
}

bool Anatomy::has_port(NodeIndex nic, LinkStatus status) const {
  return std::ranges::any_of(
      seats_[nic].links, [&](const Link* link) { return link->kind == LinkKind::network && link->status == status; });
}

bool Anatomy::is_empty_socket(const Link& link) const {
  if (link.kind != LinkKind::nvlink || link.status != LinkStatus::inactive || link.from != link.to) {
    return false;
  }
  const auto& links = seats_[link.from].links;
  const auto model = hardware::find_gpu_model(node(link.from).name);
  return !(model && is_module(*model)) &&
         std::ranges::none_of(links, [&](const Link* other) { return other->kind == link.kind && other != &link; });
}

std::optional<Bandwidth> Anatomy::port_rate(NodeIndex nic) const {
  std::optional<Bandwidth> fastest;
  for (const Link* link : seats_[nic].links) {
    if (link->kind == LinkKind::network && link->status == LinkStatus::active) {
      fastest = std::max(fastest, link->bandwidth);
    }
  }
  return fastest;
}

Nodes Anatomy::compute_nics(const Host& host) const {
  const auto rate_of = [&](NodeIndex nic) {
    const Seat& seat = seats_[nic];
    if (is_idle_nic(nic) || (has_port(nic, LinkStatus::inactive) && !has_port(nic, LinkStatus::active))) {
      return Bandwidth();
    }
    return port_rate(nic).value_or(seat.uplink != nullptr ? seat.uplink->bandwidth.value_or(100_Gbps) : 100_Gbps);
  };
  Bandwidth fastest;
  for (const NodeIndex nic : host.nics) {
    fastest = std::max(fastest, rate_of(nic));
  }
  Nodes nics = host.nics;
  std::erase_if(nics, [&](NodeIndex nic) { return rate_of(nic) <= std::max(management_rate, fastest * 0.2); });
  return nics;
}

bool is_module(const hardware::GpuModel& model) {
  if (model.kind == NodeKind::rocm) {
    return model.name.starts_with("MI25") || model.name.starts_with("MI3");
  }
  return (model.nvlinks >= 6 || model.nvlink_generation == 1) && !model.name.ends_with("PCIe") &&
         !model.name.ends_with("NVL");
}

const std::string* symptom_in(const Topology& topology, std::initializer_list<std::string_view> symptoms) {
  const auto found = std::ranges::find_if(topology.warnings(), [&](const std::string& warning) {
    return std::ranges::any_of(symptoms, [&](std::string_view symptom) { return warning.starts_with(symptom); });
  });
  return found == topology.warnings().end() ? nullptr : &*found;
}

double usual_value(std::vector<double> values) {
  const auto middle = values.begin() + static_cast<std::ptrdiff_t>(values.size() / 2);
  std::nth_element(values.begin(), middle, values.end());
  return *middle;
}

std::string_view without_number(std::string_view name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

}  // namespace topoplan::advise::diagnosis
