#include <fmt/format.h>

#include <algorithm>

#include "model/paths/route_search.hpp"

namespace topoplan {

std::optional<Connection> connection(const Topology& topology, NodeRef from, NodeRef to) {
  const auto found = RouteSearch(topology, false).route(from.index_in(topology), to.index_in(topology), std::nullopt);
  return found ? std::optional(found->connection) : std::nullopt;
}

BandwidthMatrix bandwidth_matrix(const Topology& topology, std::span<const NodeIndex> devices) {
  constexpr std::size_t max_matrix_devices = 8192;
  if (devices.size() > max_matrix_devices) {
    throw Error(
        fmt::format("a bandwidth matrix can have at most {} devices, not {}", max_matrix_devices, devices.size()));
  }
  std::vector<NodeIndex> checked(devices.size());
  std::transform(devices.begin(), devices.end(), checked.begin(),
                 [&](NodeRef each) { return each.index_in(topology); });
  const RouteSearch search(topology, false);
  BandwidthMatrix matrix;
  for (const NodeIndex from : checked) {
    matrix.push_back(search.bandwidths(from, checked));
  }
  return matrix;
}

std::optional<NodeIndex> fastest_peer(const Topology& topology, NodeRef device) {
  const NodeIndex from = device.index_in(topology);
  std::vector<NodeIndex> peers = topology.default_ranks();
  std::erase(peers, from);
  const auto row = RouteSearch(topology, false).bandwidths(from, peers);
  const auto fastest = std::max_element(row.begin(), row.end());
  return fastest != row.end() && *fastest > Bandwidth() ? std::optional(peers[fastest - row.begin()]) : std::nullopt;
}

}  // namespace topoplan
