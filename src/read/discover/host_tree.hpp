// A network as a tree of switches with hosts at its leaves, and the rates that it would give to flows.
#pragma once

#include <cstddef>
#include <limits>
#include <vector>

namespace topoplan::read::discovery {

/// One host sending to another as fast as it can.
struct HostFlow {
  std::size_t from = 0;
  std::size_t to = 0;
};

/// Vertices below `host_count` are the hosts, the next is the top switch, and the rest are the other switches. Each
/// but the top has a link to its parent, with the same rate each way.
struct HostTree {
  /// All the hosts on one switch.
  explicit HostTree(std::vector<double> host_rates);

  [[nodiscard]] std::size_t top() const { return host_count; }
  [[nodiscard]] bool is_under(std::size_t vertex, std::size_t ancestor) const;
  [[nodiscard]] std::vector<std::size_t> hosts_under(std::size_t vertex) const;

  /// Puts the hosts behind a new switch, and returns it. Each group so far must lie within them, around them or apart.
  std::size_t add_group(const std::vector<std::size_t>& hosts, double uplink_rate);

  /// The links on a flow's way: 2v leads up from vertex v, and 2v + 1 down to it.
  [[nodiscard]] std::vector<std::size_t> route(HostFlow flow) const;
  /// The max-min fair rate of each flow while all of them run.
  [[nodiscard]] std::vector<double> fair_rates(const std::vector<HostFlow>& flows) const;

  static constexpr double unlimited = std::numeric_limits<double>::infinity();

  std::size_t host_count;
  std::vector<std::size_t> parent;
  std::vector<double> rate;  ///< Bytes a second.
};

}  // namespace topoplan::read::discovery
