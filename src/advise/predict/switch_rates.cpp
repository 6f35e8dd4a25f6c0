#include <algorithm>
#include <set>

#include "advise/predict/max_flow.hpp"
#include "advise/predict/rates.hpp"

namespace topoplan::advise::prediction {
namespace {

/// Rings follow the order of the ranks, so they leave a leaf once, while an exchange sends most of its data up.
void limit_by_leaves(const Layers& layers, Summary& summary) {
  const auto& node_of = layers.nodes.tier.group;
  const auto nodes = static_cast<double>(summary.nodes);
  std::vector<double> plugged(summary.nodes);
  for (ArcIndex arc = 0; arc < layers.network.size(); ++arc) {
    if (const std::uint32_t node = node_of[layers.graph.arc(arc).from]; node != absent) {
      plugged[node] += layers.network[arc];
    }
  }
  const Switches switches = layers.structure.switches_above(layers.nodes.tier);
  for (const NodeIndex leaf : switches.leaves) {
    double up = 0;
    double down = 0;
    std::set<std::uint32_t> below;
    for (const ArcIndex arc : layers.graph.out(leaf)) {
      const NodeIndex peer = layers.graph.arc(arc).to;
      if (node_of[peer] != absent) {
        down += layers.network[arc];
        below.insert(node_of[peer]);
      } else if (switches.height[peer] != absent) {
        up += layers.network[arc];
      }
    }
    if (up > 0 && down > 0 && below.size() < summary.nodes) {
      const auto count = static_cast<double>(below.size());
      const double each = plugged[*below.begin()] * up / down;
      summary.network_rate = std::min(summary.network_rate, each * count);
      summary.network_exchange_rate = std::min(summary.network_exchange_rate, each * (nodes - 1) / (nodes - count));
    }
  }
}

void limit_by_halves(const Layers& layers, Summary& summary) {
  const std::size_t half = summary.nodes / 2;
  const auto end_of = [&](NodeIndex member) {
    const std::uint32_t node = layers.nodes.tier.group[member];
    if (node == absent) {
      return member;
    }
    return node < half ? MaxFlow::source : MaxFlow::sink;
  };
  MaxFlow flow;
  for (ArcIndex index = 0; index < layers.network.size(); ++index) {
    const Arc& arc = layers.graph.arc(index);
    flow.add(end_of(arc.from), end_of(arc.to), arc.capacity);
  }
  const double cut = flow.solve();
  const double share = static_cast<double>(summary.nodes - 1) / static_cast<double>(half * (summary.nodes - half));
  summary.network_rate = std::min(summary.network_rate, cut);
  summary.network_exchange_rate = std::min(summary.network_exchange_rate, cut * share);
}

}  // namespace

void limit_by_switches(const Layers& layers, Summary& summary) {
  limit_by_leaves(layers, summary);
  limit_by_halves(layers, summary);
}

}  // namespace topoplan::advise::prediction
