#include "write/report/matrix.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>

#include "model/edited.hpp"
#include "model/structure/hosts.hpp"
#include "model/structure/seats.hpp"

namespace topoplan::write::reporting {
namespace {

constexpr std::size_t most_devices = 32;
constexpr std::size_t enough_devices = 16;
constexpr std::size_t most_sorts = 6;

struct RankHost {
  std::vector<NodeIndex> ranks;
  std::size_t sort = 0;
};

/// In the order of their first ranks. Hosts are of one sort if they have as many ranks and the same links.
std::vector<RankHost> sorted_hosts(const Topology& topology, const std::vector<NodeIndex>& ranks) {
  using Wiring = std::multiset<std::tuple<LinkKind, LinkStatus, std::optional<Bandwidth>>>;
  const Hosts hosts(topology, ranks);
  const auto links = hosts.links(topology);
  std::map<std::pair<std::size_t, Wiring>, std::size_t> sorts;
  std::vector<RankHost> sorted;
  for (const Host& host : hosts.of_job()) {
    Wiring wiring;
    for (const Link* link : links[sorted.size()]) {
      wiring.emplace(link->kind, link->status, link->bandwidth);
    }
    sorted.push_back({host.ranks, sorts.try_emplace({host.ranks.size(), wiring}, sorts.size()).first->second});
  }
  return sorted;
}

/// The first of each sort; then the last and the second, as far and near neighbours; then others at even steps.
std::set<std::size_t> sample_hosts(const std::vector<RankHost>& hosts) {
  std::set<std::size_t> chosen;
  std::size_t devices = 0;
  const auto choose = [&](std::size_t place) {
    devices += chosen.insert(place).second ? hosts[place].ranks.size() : 0;
  };
  for (std::size_t place = 0; place < hosts.size() && chosen.size() < most_sorts; ++place) {
    if (hosts[place].sort == chosen.size()) {
      choose(place);
    }
  }
  if (chosen.size() == 1 || devices + hosts.back().ranks.size() <= most_devices) {
    choose(hosts.size() - 1);
  }
  for (std::size_t step = 0; step < enough_devices && devices < enough_devices; ++step) {
    choose(std::min(1 + step * hosts.size() * hosts.front().ranks.size() / enough_devices, hosts.size() - 1));
  }
  return chosen;
}

/// By node: the accelerators that damaged links end at, and whatever has one above it or on a NIC of its own.
std::vector<bool> hurt_nodes(const Topology& topology, const std::vector<Seat>& seats,
                             const std::vector<std::size_t>& damaged) {
  std::vector<bool> hurt(seats.size());
  for (const std::size_t place : damaged) {
    const Link& link = topology.links()[place];
    for (const NodeIndex end : {link.from, link.to}) {
      const NodeKind kind = topology.nodes()[end].kind;
      const bool is_cabled_cpu = kind == NodeKind::cpu && link.kind == LinkKind::network;
      if (kind == NodeKind::nic && seats[end].parent != absent) {
        hurt[seats[end].parent] = true;
      } else if (is_accelerator(kind) || is_cabled_cpu || seats[end].uplink == &link) {
        hurt[end] = true;
      }
    }
  }
  return hurt;
}

/// Of each host, first the ranks that are `near_damage`.
Matrix sample_of(const Topology& topology, const std::vector<NodeIndex>& ranks, const auto& near_damage) {
  const std::vector<RankHost> hosts = sorted_hosts(topology, ranks);
  const std::set<std::size_t> chosen = sample_hosts(hosts);
  Matrix matrix{.hosts = chosen.size()};
  std::set<std::size_t> sorts_shown;
  for (const std::size_t place : chosen) {
    std::vector<NodeIndex> shown = hosts[place].ranks;
    std::stable_partition(shown.begin(), shown.end(), near_damage);
    shown.resize(std::min(shown.size(), most_devices / chosen.size()));
    std::ranges::copy_if(hosts[place].ranks, std::back_inserter(matrix.devices),
                         [&](NodeIndex rank) { return std::ranges::count(shown, rank) > 0; });
    sorts_shown.insert(hosts[place].sort);
  }
  matrix.sorts_left_out = std::ranges::max_element(hosts, {}, &RankHost::sort)->sort + 1 - sorts_shown.size();
  return matrix;
}

Topology without_obstacles(const Topology& topology, const std::vector<std::size_t>& damaged) {
  const std::set<std::size_t> places(damaged.begin(), damaged.end());
  return with_links(topology, [&places, place = std::size_t{0}](Link& link) mutable {
    if (places.contains(place++)) {
      link.status = LinkStatus::active;
      link.bandwidth = Bandwidth(1e18);
    }
  });
}

}  // namespace

Matrix matrix_of(const Topology& topology, const std::vector<NodeIndex>& ranks,
                 const std::vector<std::size_t>& damaged) {
  const std::vector<Seat> seats = find_seats(topology);
  const std::vector<bool> hurt = hurt_nodes(topology, seats, damaged);
  const auto near_damage = [&](NodeIndex node) {
    while (node != absent && !hurt[node]) {
      node = seats[node].parent;
    }
    return node != absent;
  };
  Matrix matrix = ranks.size() <= most_devices ? Matrix{.devices = ranks} : sample_of(topology, ranks, near_damage);
  const std::vector<NodeIndex>& devices = matrix.devices;
  matrix.bandwidth = bandwidth_matrix(topology, devices);
  matrix.if_repaired =
      damaged.empty() ? matrix.bandwidth : bandwidth_matrix(without_obstacles(topology, damaged), devices);
  const Hosts hosts(topology, devices);
  NodeIndex before = devices.front();
  for (const NodeIndex device : devices) {
    matrix.near_damage.push_back(near_damage(device));
    if (hosts.number_of(device) != hosts.number_of(before)) {
      // Between hosts of one device each, a line would say nothing.
      matrix.boundaries.push_back(hosts.of_job().size() < devices.size() ? Boundary::host : Boundary::none);
    } else {
      matrix.boundaries.push_back(seats[device].cpu != seats[before].cpu ? Boundary::socket : Boundary::none);
    }
    before = device;
  }
  return matrix;
}

}  // namespace topoplan::write::reporting
