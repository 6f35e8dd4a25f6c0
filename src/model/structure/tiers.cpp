#include "model/structure/tiers.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "base/disjoint_sets.hpp"
#include "model/graph/rings.hpp"

namespace topoplan::inline model::inline structure {
namespace {

constexpr std::uint32_t top_level = 8;

/// For each arc, the most of it that a single rank can use.
std::vector<double> usable_rates(const Network& network, const std::vector<std::uint32_t>& level) {
  std::vector<double> reach(network.node_count());
  for (const NodeIndex rank : network.ranks()) {
    reach[rank] = infinity;
  }
  std::vector<NodeIndex> outwards(network.node_count());
  std::iota(outwards.begin(), outwards.end(), 0);
  std::stable_sort(outwards.begin(), outwards.end(), [&](NodeIndex a, NodeIndex b) { return level[a] < level[b]; });
  for (const NodeIndex node : outwards) {
    for (const ArcIndex index : network.out(node)) {
      const Arc& arc = network.arc(index);
      if (level[arc.to] > level[node]) {
        reach[arc.to] = std::max(reach[arc.to], std::min(reach[node], arc.capacity));
      }
    }
  }
  std::vector<double> rates;
  rates.reserve(network.arcs().size());
  for (const Arc& arc : network.arcs()) {
    rates.push_back(std::min(arc.capacity, reach[level[arc.from] <= level[arc.to] ? arc.from : arc.to]));
  }
  return rates;
}

/// The arcs in batches, in the order in which they join groups.
std::map<std::pair<int, std::uint32_t>, std::vector<ArcIndex>> joining_order(const Network& network) {
  const auto& level = network.levels();
  const auto rates = usable_rates(network, level);
  std::map<double, int, std::greater<>> speed_class;
  for (const double rate : rates) {
    speed_class.try_emplace(rate, 0);
  }
  // Measured rates scatter, so those near each other count as equal.
  constexpr double same_speed = 1.25;
  double fastest_in_class = infinity;
  int classes = 0;
  for (auto& [rate, number] : speed_class) {
    if (rate * same_speed < fastest_in_class) {
      fastest_in_class = rate;
      ++classes;
    }
    number = classes;
  }
  std::map<std::pair<int, std::uint32_t>, std::vector<ArcIndex>> batches;
  for (ArcIndex index = 0; index < rates.size(); ++index) {
    const Arc& arc = network.arc(index);
    batches[{speed_class[rates[index]], std::min(std::max(level[arc.from], level[arc.to]), top_level)}].push_back(
        index);
  }
  return batches;
}

/// The group that an arc leaves or, by its other end, enters; `absent` if it does neither.
std::uint32_t group_crossed(const Tier& tier, const Arc& arc, bool entering) {
  return tier.group[arc.from] == tier.group[arc.to] ? absent : tier.group[entering ? arc.to : arc.from];
}

/// Where the boxes are wired directly, walks each of them along the best ring of the first.
void follow_inner_ring(const Network& network, Nesting& nesting) {
  const std::uint32_t length = common_length(nesting.levels.front());
  const std::vector<Rank> first(nesting.order.begin(), nesting.order.begin() + length);
  const auto rings = find_rings(network, first, 1);
  if (rings.empty()) {
    return;
  }
  std::vector<std::ptrdiff_t> places;
  for (const Rank rank : rings.front()) {
    places.push_back(std::find(first.begin(), first.end(), rank) - first.begin());
  }
  const std::vector<Rank> before = nesting.order;
  for (std::size_t place = 0; place < before.size(); ++place) {
    nesting.order[place] = before[place - place % length + places[place % length]];
  }
}

}  // namespace

std::vector<double> border_capacities(const Network& network, const Tier& tier, bool entering) {
  std::vector<double> capacities(tier.group_count);
  for (const Arc& arc : network.arcs()) {
    if (const std::uint32_t group = group_crossed(tier, arc, entering); group != absent) {
      capacities[group] += arc.capacity;
    }
  }
  return capacities;
}

std::vector<ArcIndex> border_arcs(const Network& network, const Tier& tier, bool entering) {
  std::vector<ArcIndex> arcs;
  for (ArcIndex arc = 0; arc < network.arcs().size(); ++arc) {
    if (group_crossed(tier, network.arc(arc), entering) != absent) {
      arcs.push_back(arc);
    }
  }
  return arcs;
}

std::vector<Tier> find_tiers(const Network& network) {
  DisjointSets sets(network.node_count());
  std::vector<Tier> tiers{tier_of(sets, network.node_count(), network.ranks())};
  for (const auto& [key, arcs] : joining_order(network)) {
    bool changed = false;
    for (const ArcIndex arc : arcs) {
      changed = sets.join(network.arc(arc).from, network.arc(arc).to) || changed;
    }
    if (changed) {
      Tier tier = tier_of(sets, network.node_count(), network.ranks());
      if (tier.group_count == 1) {
        break;
      }
      tiers.push_back(std::move(tier));
    }
  }
  return tiers;
}

Nesting nest(const Network& network, const Router& router, const std::vector<Tier>& tiers) {
  std::vector<const Tier*> distinct;
  for (std::size_t number = 1; number < tiers.size(); ++number) {
    const std::uint32_t groups = tiers[number].group_count;
    if (groups < network.rank_count() && (number + 1 == tiers.size() || tiers[number + 1].group_count < groups)) {
      distinct.push_back(&tiers[number]);
    }
  }
  Nesting nesting;
  auto& order = nesting.order;
  order.resize(network.rank_count());
  std::iota(order.begin(), order.end(), 0);
  if (distinct.empty()) {
    return nesting;
  }

  const auto group_of = [&](const Tier* tier, Rank rank) { return tier->group[network.ranks()[rank]]; };
  std::vector<NodeIndex> rail;
  rail.reserve(order.size());
  for (const Rank rank : order) {
    rail.push_back(router.nearest_hub(rank, [&](NodeIndex hub) { return distinct.front()->group[hub] == absent; }));
  }
  std::stable_sort(order.begin(), order.end(), [&](Rank a, Rank b) { return rail[a] < rail[b]; });
  for (const Tier* tier : distinct) {
    std::stable_sort(order.begin(), order.end(), [&](Rank a, Rank b) { return group_of(tier, a) < group_of(tier, b); });
  }
  for (const Tier* tier : distinct) {
    Nesting::Runs& runs = nesting.levels.emplace_back(1, 0);
    for (std::uint32_t place = 1; place <= order.size(); ++place) {
      if (place == order.size() || group_of(tier, order[place]) != group_of(tier, order[place - 1])) {
        runs.push_back(place);
      }
    }
  }
  follow_inner_ring(network, nesting);
  return nesting;
}

std::uint32_t common_length(const Nesting::Runs& runs) {
  const auto differs = [&](std::uint32_t start, std::uint32_t end) { return end - start != runs[1]; };
  return std::adjacent_find(runs.begin(), runs.end(), differs) == runs.end() ? runs[1] : 0;
}

}  // namespace topoplan::inline model::inline structure
