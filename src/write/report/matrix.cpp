#include "write/report/matrix.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include "model/structure/hosts.hpp"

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

}  // namespace

Matrix matrix_of(const Topology& topology, const std::vector<NodeIndex>& ranks) {
  if (ranks.size() <= most_devices) {
    return {.devices = ranks, .bandwidth = bandwidth_matrix(topology, ranks)};
  }
  const std::vector<RankHost> hosts = sorted_hosts(topology, ranks);
  const std::set<std::size_t> chosen = sample_hosts(hosts);
  const std::size_t room = most_devices / chosen.size();
  Matrix matrix{.hosts = chosen.size()};
  std::set<std::size_t> sorts_shown;
  for (const std::size_t place : chosen) {
    const RankHost& host = hosts[place];
    const std::size_t count = std::min(host.ranks.size(), room);
    std::copy_n(host.ranks.begin(), count, std::back_inserter(matrix.devices));
    sorts_shown.insert(host.sort);
  }
  matrix.sorts_left_out = std::ranges::max_element(hosts, {}, &RankHost::sort)->sort + 1 - sorts_shown.size();
  matrix.bandwidth = bandwidth_matrix(topology, matrix.devices);
  return matrix;
}

}  // namespace topoplan::write::reporting
