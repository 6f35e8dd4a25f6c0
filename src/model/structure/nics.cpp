#include "model/structure/nics.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "model/runtime_names.hpp"

namespace topoplan::inline model::inline structure {
namespace {

void add_link(Nic& nic, const Link& link, bool is_cable) {
  const bool works = link.status == LinkStatus::active;
  if (!is_cable) {
    nic.slot_rate = works ? link.bandwidth : Bandwidth();
    nic.is_seated = nic.is_seated || works;
    return;
  }
  nic.is_cabled = true;
  nic.is_up = nic.is_up || works;
  nic.has_idle_port = nic.has_idle_port || link.status == LinkStatus::unsupported;
  if (works && link.bandwidth) {
    nic.port_rate = std::max(nic.port_rate, link.bandwidth);
    nic.total_rate = nic.total_rate.value_or(Bandwidth()) + *link.bandwidth;
  }
}

/// What its slot and its ports let through, as far as either is known.
Bandwidth throughput(const Nic& nic) {
  const Bandwidth ports = nic.total_rate.value_or(nic.slot_rate.value_or(Bandwidth()));
  return nic.is_down() ? Bandwidth() : std::min(ports, nic.slot_rate.value_or(ports));
}

}  // namespace

Nics::Nics(const Topology& topology) : topology_(&topology), seats_(find_seats(topology)) {
  const std::vector<Node>& nodes = topology.nodes();
  for (const Link& link : topology.links()) {
    for (const NodeIndex end : {link.from, link.to}) {
      if (nodes[end].kind == NodeKind::nic) {
        const bool leaves = link.kind != LinkKind::pcie && nodes[link.from].host != nodes[link.to].host;
        add_link(nics_[end], link, link.kind == LinkKind::network || leaves);
      }
    }
  }
}

Nodes Nics::compute_nics(const Host& host) const {
  const auto rate_of = [&](NodeIndex nic) {
    const Link* slot = seats_[nic].uplink;
    const Bandwidth likely = slot != nullptr ? slot->bandwidth.value_or(100_Gbps) : 100_Gbps;
    return at(nic).is_down() ? Bandwidth() : at(nic).port_rate.value_or(likely);
  };
  Bandwidth fastest;
  for (const NodeIndex nic : host.nics) {
    fastest = std::max(fastest, rate_of(nic));
  }
  Nodes nics = host.nics;
  std::erase_if(nics, [&](NodeIndex nic) { return rate_of(nic) <= std::max(management_rate, fastest * 0.2); });
  return nics;
}

std::vector<Nodes> Nics::best_nics(const Hosts& hosts, const Structure& structure) const {
  Nodes of_job;
  for (const Host& host : hosts.of_job()) {
    of_job.insert(of_job.end(), host.nodes.begin(), host.nodes.end());
  }
  const Tier networks = structure.networks_of(of_job);
  // The nodes are listed host by host, so a network has several hosts if its first and its last differ.
  std::vector<std::pair<std::uint32_t, std::uint32_t>> end_hosts(networks.group_count, {absent, absent});
  for (const NodeIndex node : of_job) {
    auto& [first, last] = end_hosts[networks.group[node]];
    last = hosts.number_of(node);
    first = std::min(first, last);
  }
  const auto ports = rdma_ports(*topology_);
  std::vector<Nodes> best;
  for (const Host& host : hosts.of_job()) {
    const Nodes fast = compute_nics(host);
    std::map<std::tuple<bool, bool, bool>, Nodes> by_grade;
    for (const NodeIndex nic : host.nics) {
      const auto own = ports.find(nic);
      const bool rdma = own != ports.end();
      const auto [first, last] = end_hosts[networks.group[nic]];
      if (at(nic).is_seated && !at(nic).is_down() && (!rdma || std::ranges::any_of(own->second, &RdmaPort::works))) {
        by_grade[{first != last, rdma, std::ranges::binary_search(fast, nic)}].push_back(nic);
      }
    }
    best.push_back(by_grade.empty() ? Nodes() : std::move(by_grade.rbegin()->second));
  }
  return best;
}

std::vector<Pairing> Nics::pair_up(const Nodes& devices, const Nodes& nics) const {
  if (nics.empty()) {
    return {};
  }
  // A coherent GPU may have a CPU and no parent. Above the CPUs is `absent`, which stands for the whole host.
  const auto above = [&](NodeIndex node) {
    const Seat& seat = seats_[node];
    return seat.parent != absent || seat.cpu == node ? seat.parent : seat.cpu.value_or(absent);
  };
  std::map<NodeIndex, Nodes> below{{absent, nics}};
  for (const NodeIndex nic : nics) {
    for (NodeIndex upper = above(nic); upper != absent; upper = above(upper)) {
      below[upper].push_back(nic);
    }
  }
  std::vector<Pairing> pairings;
  // By near devices and by all, so that a far device does not turn a near one away.
  std::map<NodeIndex, std::pair<int, int>> uses;
  for (const NodeIndex device : devices) {
    NodeIndex meeting = device;
    while (!below.contains(meeting)) {
      meeting = above(meeting);
    }
    const bool is_near = meeting != absent;
    const NodeIndex nic = std::ranges::min(
        below[meeting], {}, [&](NodeIndex each) { return is_near ? uses[each].first : uses[each].second; });
    uses[nic].first += is_near ? 1 : 0;
    ++uses[nic].second;
    const NicReach by_cpu = seats_[device].cpu == seats_[nic].cpu ? NicReach::same_cpu : NicReach::other_cpu;
    pairings.push_back({device, nic, is_near && seats_[device].cpu != meeting ? NicReach::same_switch : by_cpu});
  }
  return pairings;
}

Nodes Nics::far_nics(const Host& host) const {
  std::map<NodeIndex, int> wanted;  // By branch.
  for (const NodeIndex rank : host.ranks) {
    ++wanted[seats_[rank].branch];
  }
  Nodes far;
  Bandwidth near_rate;
  Bandwidth fastest_far;
  // A dead NIC counts too, since its place does not go to a storage NIC.
  for (const NodeIndex nic : host.nics) {
    if (at(nic).is_idle()) {
      continue;
    }
    if (const auto branch = wanted.find(seats_[nic].branch); branch != wanted.end()) {
      --branch->second;
      near_rate = near_rate + throughput(at(nic));
    } else {
      far.push_back(nic);
      fastest_far = std::max(fastest_far, throughput(at(nic)));
    }
  }
  const bool served = std::ranges::all_of(wanted, [](const auto& branch) { return branch.second <= 0; });
  return served && near_rate > Bandwidth() && near_rate >= fastest_far ? far : Nodes();
}

}  // namespace topoplan::inline model::inline structure
