#include "transfers/demands.hpp"

#include <algorithm>
#include <functional>
#include <queue>

#include "topology/interruption.hpp"

namespace topoplan::transfers {

std::size_t Demand::share_of(const Network& network, Path path) {
  for (std::size_t place = 0; place < shares.size(); ++place) {
    if (shares[place].path == path) {
      return place;
    }
  }
  double latency = 0;
  for (const ArcIndex arc : path) {
    latency += network.arc(arc).latency;
  }
  shares.push_back({std::move(path), latency});
  return shares.size() - 1;
}

std::vector<std::span<Demand>> by_source(std::vector<Demand>& demands) {
  std::vector<std::span<Demand>> runs;
  for (auto first = demands.begin(); first != demands.end();) {
    const auto last = std::find_if(first, demands.end(), [&](const Demand& next) { return next.from != first->from; });
    runs.emplace_back(first, last);
    first = last;
  }
  return runs;
}

RouteSearch::RouteSearch(const Network& network)
    : network_(network),
      cost_(network.node_count(), infinity),
      via_(network.node_count()),
      wanted_(network.node_count()) {}

void RouteSearch::explore(std::span<const Demand> demands, std::span<const double> prices) {
  allow_interruption();
  for (const NodeIndex node : std::exchange(reached_, {})) {
    cost_[node] = infinity;
  }
  for (const Demand& demand : demands) {
    wanted_[demand.to] = true;
  }
  using Entry = std::pair<double, NodeIndex>;
  std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
  const auto offer = [&](NodeIndex node, double cost, ArcIndex via) {
    if (cost < cost_[node]) {
      reached_.push_back(node);
      cost_[node] = cost;
      via_[node] = via;
      queue.emplace(cost, node);
    }
  };
  offer(demands.front().from, 0, absent);
  for (std::size_t missing = demands.size(); missing > 0 && !queue.empty();) {
    const auto [cost, node] = queue.top();
    queue.pop();
    if (cost == cost_[node]) {
      missing -= wanted_[node] ? 1 : 0;
      work_ += network_.out(node).size();
      for (const ArcIndex arc : network_.out(node)) {
        offer(network_.arc(arc).to, cost + prices[arc], arc);
      }
    }
  }
  for (const Demand& demand : demands) {
    wanted_[demand.to] = false;
  }
}

Path RouteSearch::path_to(NodeIndex target) const {
  Path path;
  for (NodeIndex node = target; via_[node] != absent; node = network_.arc(via_[node]).from) {
    path.push_back(via_[node]);
  }
  std::reverse(path.begin(), path.end());
  return path;
}

}  // namespace topoplan::transfers
