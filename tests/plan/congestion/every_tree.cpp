#include "plan/congestion/every_tree.hpp"

#include <gtest/gtest.h>

#include <ClpSimplex.hpp>
#include <algorithm>
#include <map>
#include <set>

namespace topoplan::test {

using namespace planner::congestion;

namespace {

std::vector<NodeIndex> receivers_of(const Network& network, const Commodity& commodity) {
  if (commodity.is_path()) {
    return {commodity.sink};
  }
  return commodity.members.empty() ? network.ranks() : std::vector(commodity.members.begin(), commodity.members.end());
}

/// Every way on from `path`, which ends at `node`, that visits no node twice and stops at the first of `holders`.
void extend_routes(const Network& network, std::span<const NodeIndex> holders, NodeIndex node, const Path& path,
                   std::vector<Path>& routes) {
  for (const ArcIndex arc : network.out(node)) {
    const NodeIndex next = network.arc(arc).to;
    if (std::ranges::none_of(path, [&](ArcIndex earlier) { return network.arc(earlier).from == next; })) {
      Path longer = path;
      longer.push_back(arc);
      if (std::ranges::count(holders, next) > 0) {
        routes.push_back(longer);
      } else if (network.forwards(next)) {
        extend_routes(network, holders, next, longer, routes);
      }
    }
  }
}

/// The arcs, sorted, of each tree that grows from the source until it has the receivers.
std::set<Path> all_trees(const Network& network, const Commodity& commodity, Relays relays) {
  const std::span<const NodeIndex> relaying = relays == Relays::any ? network.ranks() : commodity.members;
  std::vector<Path> routes;
  for (const NodeIndex rank : relaying) {
    extend_routes(network, relaying, rank, {}, routes);
  }
  std::vector<NodeIndex> receivers = receivers_of(network, commodity);
  std::ranges::sort(receivers);
  std::set<Path> trees;
  using Growth = std::pair<std::set<NodeIndex>, Path>;
  for (std::set<Growth> growing{{{commodity.source}, {}}}; !growing.empty();) {
    const auto [holders, arcs] = growing.extract(growing.begin()).value();
    if (std::ranges::includes(holders, receivers)) {
      trees.insert(arcs);
      continue;
    }
    for (const Path& route : routes) {
      Growth next{holders, arcs};
      if (holders.contains(network.arc(route.front()).from) && next.first.insert(network.arc(route.back()).to).second) {
        next.second.insert(next.second.end(), route.begin(), route.end());
        std::ranges::sort(next.second);
        growing.insert(std::move(next));
      }
    }
  }
  return trees;
}

}  // namespace

double least_congestion(const Network& network, std::span<const Commodity> commodities,
                        std::span<const double> background, double deadline, Relays relays) {
  const int arcs = static_cast<int>(network.arcs().size());
  ClpSimplex model;
  model.setLogLevel(0);
  model.resize(arcs + static_cast<int>(commodities.size()), 0);
  const auto add_variable = [&](const std::map<int, double>& by_row, double cost) {
    std::vector<int> rows;
    std::vector<double> entries;
    for (const auto& [row, entry] : by_row) {
      rows.push_back(row);
      entries.push_back(entry);
    }
    model.addColumn(static_cast<int>(rows.size()), rows.data(), entries.data(), 0, COIN_DBL_MAX, cost);
  };
  std::map<int, double> time;
  for (int arc = 0; arc < arcs; ++arc) {
    model.setRowBounds(arc, -COIN_DBL_MAX, background.empty() ? 0 : -background[arc] / network.arc(arc).capacity);
    time[arc] = -1;
  }
  add_variable(time, 1);
  int row = arcs;
  for (const Commodity& commodity : commodities) {
    model.setRowBounds(row, 1, 1);
    for (const Path& tree : all_trees(network, commodity, relays)) {
      const double amount = commodity.amount / (1 - total_latency(network, tree) / deadline);
      if (amount < 0) {
        continue;
      }
      std::map<int, double> by_row{{row, 1}};
      for (const ArcIndex arc : tree) {
        by_row[static_cast<int>(arc)] += amount / network.arc(arc).capacity;
        if (commodity.there_and_back) {
          by_row[static_cast<int>(network.twin(arc))] += amount / network.arc(arc).capacity;
        }
      }
      add_variable(by_row, 0);
    }
    ++row;
  }
  model.primal();
  EXPECT_TRUE(model.isProvenOptimal());
  return model.objectiveValue();
}

void replay_trees(const Network& network, const Commodity& commodity, std::span<const WeightedTree> trees,
                  std::vector<double>& loads) {
  loads.resize(network.arcs().size());
  double total = 0;
  for (const auto& [tree, weight] : trees) {
    total += weight;
    std::map<NodeIndex, std::uint32_t> depths{{commodity.source, 0}};
    for (std::size_t edge = 0; edge < tree.edge_count(); ++edge) {
      NodeIndex node = network.arc(tree.path(edge).front()).from;
      ASSERT_TRUE(depths.contains(node));
      ASSERT_EQ(depths[node], tree.depth(edge));
      for (const ArcIndex arc : tree.path(edge)) {
        ASSERT_EQ(network.arc(arc).from, node);
        node = network.arc(arc).to;
        loads[arc] += weight * commodity.amount;
        if (commodity.there_and_back) {
          loads[network.twin(arc)] += weight * commodity.amount;
        }
      }
      ASSERT_TRUE(network.is_rank(node) || (commodity.there_and_back && network.aggregates(node)));
      ASSERT_TRUE(depths.emplace(node, tree.depth(edge) + 1).second);
    }
    ASSERT_TRUE(std::ranges::all_of(receivers_of(network, commodity), [&](NodeIndex n) { return depths.contains(n); }));
  }
  EXPECT_NEAR(total, 1, 1e-9);
}

double busiest_time(const Network& network, std::span<const double> loads) {
  double most = 0;
  for (ArcIndex arc = 0; arc < loads.size(); ++arc) {
    most = std::max(most, loads[arc] / network.arc(arc).capacity);
  }
  return most;
}

}  // namespace topoplan::test
