#include "read/discover/host_tree.hpp"

#include <algorithm>
#include <queue>

namespace topoplan::read::discovery {

HostTree::HostTree(std::vector<double> host_rates)
    : host_count(host_rates.size()), parent(host_count + 1, host_count), rate(std::move(host_rates)) {
  rate.push_back(unlimited);
}

bool HostTree::is_under(std::size_t vertex, std::size_t ancestor) const {
  while (vertex != ancestor && vertex != top()) {
    vertex = parent[vertex];
  }
  return vertex == ancestor;
}

std::vector<std::size_t> HostTree::hosts_under(std::size_t vertex) const {
  std::vector<std::size_t> hosts;
  for (std::size_t host = 0; host < host_count; ++host) {
    if (is_under(host, vertex)) {
      hosts.push_back(host);
    }
  }
  return hosts;
}

std::size_t HostTree::add_group(const std::vector<std::size_t>& hosts, double uplink_rate) {
  std::size_t above = parent[hosts.front()];
  for (const std::size_t host : hosts) {
    while (!is_under(host, above)) {
      above = parent[above];
    }
  }
  const std::size_t added = parent.size();
  parent.push_back(above);
  rate.push_back(uplink_rate);
  for (std::size_t vertex : hosts) {
    while (parent[vertex] != above) {
      vertex = parent[vertex];
    }
    if (vertex != added) {
      parent[vertex] = added;
    }
  }
  return added;
}

std::vector<std::size_t> HostTree::route(HostFlow flow) const {
  std::vector<std::size_t> links;
  std::size_t turn = flow.from;
  for (; !is_under(flow.to, turn); turn = parent[turn]) {
    links.push_back(2 * turn);
  }
  for (std::size_t vertex = flow.to; vertex != turn; vertex = parent[vertex]) {
    links.push_back(2 * vertex + 1);
  }
  return links;
}

std::vector<double> HostTree::fair_rates(const std::vector<HostFlow>& flows) const {
  std::vector<std::vector<std::size_t>> routes;
  std::vector<std::vector<std::size_t>> users(2 * parent.size());
  for (const HostFlow flow : flows) {
    for (const std::size_t link : routes.emplace_back(route(flow))) {
      users[link].push_back(routes.size() - 1);
    }
  }
  std::vector<double> spare(users.size());
  std::vector<double> rising(users.size());
  using Share = std::pair<double, std::size_t>;
  std::priority_queue<Share, std::vector<Share>, std::greater<>> tightest;
  for (std::size_t link = 0; link < users.size(); ++link) {
    spare[link] = rate[link / 2];
    rising[link] = static_cast<double>(users[link].size());
    if (rising[link] > 0) {
      tightest.emplace(spare[link] / rising[link], link);
    }
  }
  std::vector<double> rates(flows.size(), unlimited);
  while (!tightest.empty()) {
    const auto [share, full] = tightest.top();
    tightest.pop();
    // A link's share only grows as flows settle elsewhere, so a stale entry goes back in.
    if (rising[full] > 0 && spare[full] / rising[full] > share) {
      tightest.emplace(spare[full] / rising[full], full);
      continue;
    }
    for (const std::size_t flow : users[full]) {
      if (rates[flow] == unlimited && share != unlimited) {
        rates[flow] = share;
        for (const std::size_t link : routes[flow]) {
          spare[link] -= share;
          --rising[link];
        }
      }
    }
  }
  return rates;
}

}  // namespace topoplan::read::discovery
