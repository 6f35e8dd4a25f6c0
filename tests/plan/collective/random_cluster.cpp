#include "plan/collective/random_cluster.hpp"

#include <fmt/format.h>

namespace topoplan::test {
namespace {

class ClusterMaker {
 public:
  explicit ClusterMaker(std::mt19937& random) : random_(random), rails_(1 + random() % 3) {}

  Setting make() {
    const std::size_t pods = 1 + random_() % 4;
    const bool has_core = one_in(3);
    const std::vector<NodeIndex> core = add_switches(has_core ? 2 : 0);
    // Without spines, only the hosts join the rails.
    std::vector<NodeIndex> spines = add_switches(pods == 1 && one_in(2) ? 0 : 1 + random_() % 3);
    cable(spines, core);
    for (std::size_t pod = 0; pod < pods; ++pod) {
      if (has_core && pod == 2) {
        spines = add_switches(2);
        cable(spines, core);
      }
      const std::vector<NodeIndex> leaves = add_switches(rails_);
      cable(leaves, spines);
      for (std::size_t hosts = (pods == 1 ? 2 : 1) + random_() % 3; hosts > 0; --hosts) {
        add_host(leaves);
      }
    }
    return std::move(setting_);
  }

 private:
  bool one_in(unsigned count) { return random_() % count == 0; }

  NodeIndex add(NodeKind kind, std::string host = {}, bool aggregates = false) {
    const std::string id = fmt::format("n{}", setting_.topology.nodes().size());
    return setting_.topology.add_node({.id = id, .kind = kind, .host = std::move(host), .aggregates = aggregates});
  }

  void join(NodeIndex a, NodeIndex b, LinkKind kind, Bandwidth rate) {
    setting_.topology.add_link(a, b, {.kind = kind, .bandwidth = rate * (one_in(8) ? 0.4 : 1), .latency = 1_us});
  }

  std::vector<NodeIndex> add_switches(std::size_t count) {
    std::vector<NodeIndex> switches(count);
    for (NodeIndex& node : switches) {
      node = add(NodeKind::switch_);
    }
    return switches;
  }

  /// The cables to the first of the upper switches are never dead.
  void cable(const std::vector<NodeIndex>& lower, const std::vector<NodeIndex>& upper) {
    for (const NodeIndex from : lower) {
      for (const NodeIndex to : upper) {
        if (to == upper.front() || !one_in(4)) {
          join(from, to, LinkKind::network, 50_GBps);
        }
      }
    }
  }

  /// Its GPUs are behind a switch or in a chain. They reach the leaves directly or by NICs.
  void add_host(const std::vector<NodeIndex>& leaves) {
    const std::string host = fmt::format("h{}", setting_.topology.nodes().size());
    const bool switched = !one_in(3);
    const bool has_nics = one_in(2);
    const NodeIndex hub = switched ? add(NodeKind::switch_, host, one_in(2)) : 0;
    const std::size_t count = one_in(4) ? 1 + random_() % 4 : rails_;
    for (std::size_t number = 0; number < count; ++number) {
      const NodeIndex gpu = add(NodeKind::cuda, host);
      if (switched || number > 0) {
        join(gpu, switched ? hub : setting_.ranks.back(), LinkKind::nvlink, 300_GBps);
      }
      setting_.ranks.push_back(gpu);
      if (number == 0 || !one_in(4)) {
        const NodeIndex port = has_nics ? add(NodeKind::nic, host) : gpu;
        if (has_nics) {
          join(gpu, port, LinkKind::pcie, 64_GBps);
        }
        join(port, leaves[number % rails_], LinkKind::network, 50_GBps);
      }
    }
  }

  std::mt19937& random_;
  std::size_t rails_;
  Setting setting_;
};

}  // namespace

Setting random_cluster(std::mt19937& random) { return ClusterMaker(random).make(); }

}  // namespace topoplan::test
