#include "model/structure/sound_ranks.hpp"

#include <functional>
#include <numeric>
#include <optional>

#include "model/structure/hosts.hpp"
#include "model/structure/tiers.hpp"

namespace topoplan::inline model::inline structure {
namespace {

/// For each rank, the bytes per second that can leave its group.
using Outlets = std::vector<double>;

/// Hosts first, since no tier shows a tray of a rack, and then each way to group the ranks, inmost first.
std::vector<Outlets> outlets_by_level(const Topology& topology, const Network& network) {
  std::vector<Outlets> levels{host_outlets(topology, network)};
  std::uint32_t groups = 0;
  for (const Tier& tier : find_tiers(network)) {
    if (tier.group_count != groups) {
      groups = tier.group_count;
      levels.emplace_back(network.rank_count(), infinity);
    }
    const std::vector<double> borders = border_capacities(network, tier, false);
    for (Rank rank = 0; rank < network.rank_count(); ++rank) {
      levels.back()[rank] = std::min(levels.back()[rank], borders[tier.group[network.ranks()[rank]]]);
    }
  }
  return levels;
}

/// Keeps the `least` strongest ranks, and all that are nearly as strong as the last of those.
void keep_strongest(std::vector<Rank>& ranks, const Outlets& outlets, std::size_t least) {
  constexpr double nearly = 0.98;
  std::vector<double> rates;
  rates.reserve(ranks.size());
  for (const Rank rank : ranks) {
    rates.push_back(outlets[rank]);
  }
  const auto last = rates.begin() + static_cast<std::ptrdiff_t>(least - 1);
  std::nth_element(rates.begin(), last, rates.end(), std::greater<>());
  std::erase_if(ranks, [&](Rank rank) { return outlets[rank] < nearly * *last; });
}

}  // namespace

std::vector<double> host_outlets(const Topology& topology, const Network& network) {
  const Hosts hosts(topology);
  std::vector<double> cabled(hosts.all().size());
  for (const Arc& arc : network.arcs()) {
    if (topology.nodes()[arc.from].kind == NodeKind::nic && hosts.number_of(arc.from) != hosts.number_of(arc.to)) {
      cabled[hosts.number_of(arc.from)] += arc.capacity;
    }
  }
  Outlets outlets;
  for (const NodeIndex rank : network.ranks()) {
    outlets.push_back(cabled[hosts.number_of(rank)]);
  }
  return outlets;
}

std::vector<std::vector<Rank>> sound_subsets(const Topology& topology, const Network& network, std::size_t count) {
  if (count == 0 || count >= network.rank_count()) {
    return {};
  }
  const std::vector<Outlets> levels = outlets_by_level(topology, network);
  std::vector<std::vector<Rank>> subsets;
  // The strongest few may lie far apart, so the second pass leaves out only what is below the median.
  for (const bool strict : {true, false}) {
    const auto pass = static_cast<std::ptrdiff_t>(subsets.size());
    std::vector<Rank> ranks(network.rank_count());
    std::iota(ranks.begin(), ranks.end(), 0);
    for (const Outlets& outlets : levels) {
      keep_strongest(ranks, outlets, strict ? count : std::max(count, ranks.size() / 2));
      if (ranks.size() < network.rank_count() && std::find(subsets.begin(), subsets.end(), ranks) == subsets.end()) {
        subsets.insert(subsets.begin() + pass, ranks);
      }
    }
  }
  return subsets;
}

std::vector<Rank> largest_connected(const Network& network) {
  const std::optional<Network> reversed = network.symmetric() ? std::nullopt : std::optional(network.reversed());
  std::vector<Rank> left(network.rank_count());
  std::iota(left.begin(), left.end(), 0);
  std::vector<Rank> largest;
  while (left.size() > largest.size()) {
    const NodeIndex start = network.ranks()[left.front()];
    const auto there = network.hops_from({&start, 1});
    const auto back = reversed ? reversed->hops_from({&start, 1}) : there;
    const auto joined = std::stable_partition(left.begin(), left.end(), [&](Rank rank) {
      return there[network.ranks()[rank]] == absent || back[network.ranks()[rank]] == absent;
    });
    if (static_cast<std::size_t>(left.end() - joined) > largest.size()) {
      largest.assign(joined, left.end());
    }
    left.erase(joined, left.end());
  }
  return largest;
}

}  // namespace topoplan::inline model::inline structure
