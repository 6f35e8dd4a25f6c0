#include "plan/collective/cluster/duties.hpp"

#include <algorithm>
#include <unordered_map>

#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {

Duties::Duties(const Cluster& cluster, Grouping grouping, DataStart origin, std::uint32_t root_island)
    : tree_(group_islands(cluster, grouping, origin, root_island)),
      holders_(tree_.groups.size()),
      levels_(tree_.groups.size()) {
  if (origin == DataStart::anywhere) {
    assign(tree_.top, {});
  } else if (origin == DataStart::root) {
    holders_[tree_.top] = {stretch(tree_.top, 1, root_island)};
  } else {
    std::vector<std::pair<std::uint32_t, double>> islands;
    weigh(tree_.top, 1, islands);
    double ranks = 0;
    for (const auto& [island, weight] : islands) {
      ranks += cluster.island(island).rank_count;
      holders_[tree_.top].push_back(stretch(tree_.top, ranks / cluster.network().rank_count(), island));
    }
  }
  hand_down(tree_.top, 0);
}

/// Lists the islands of a group, each with the part of `weight` that it is fit to hold.
void Duties::weigh(std::uint32_t group, double weight, std::vector<std::pair<std::uint32_t, double>>& weights) const {
  const std::vector<std::uint32_t>& subgroups = tree_.groups[group].subgroups;
  if (subgroups.empty()) {
    weights.emplace_back(group, weight);
    return;
  }
  const auto count = static_cast<double>(subgroups.size());
  double total = 0;
  for (const std::uint32_t subgroup : subgroups) {
    total += tree_.groups[subgroup].spare;
  }
  for (const std::uint32_t subgroup : subgroups) {
    const double share = total > 0 ? tree_.groups[subgroup].spare / total : 1 / count;
    weigh(subgroup, share * count < thresholds::least_duty ? 0 : weight * share, weights);
  }
}

Duties::Stretch Duties::stretch(std::uint32_t group, double end, std::uint32_t holder) const {
  std::uint32_t below = holder;
  while (tree_.groups[below].parent != group) {
    below = tree_.groups[below].parent;
  }
  return {end, holder, tree_.groups[below].place};
}

/// What the group's islands hold in the group above, they hold here too. The rest of the line tops them up.
void Duties::assign(std::uint32_t group, const std::vector<Holding>& inherited) {
  std::unordered_map<std::uint32_t, double> held;
  double open = 1;
  for (const Holding& holding : inherited) {
    held[holding.holder] += holding.to - holding.from;
    open -= holding.to - holding.from;
  }
  std::vector<std::pair<std::uint32_t, double>> lengths;
  weigh(group, 1, lengths);
  const std::uint32_t anyone = lengths.front().first;
  double total = 0;
  for (auto& [island, length] : lengths) {
    total += length = std::max(0.0, length - held[island]);
  }
  std::erase_if(lengths, [](const auto& entry) { return entry.second == 0; });
  for (auto& [island, length] : lengths) {
    length *= open / total;
  }
  if (lengths.empty()) {
    lengths.emplace_back(anyone, 0);
  }
  lengths.back().second = infinity;

  std::vector<Stretch>& holders = holders_[group];
  const auto extend = [&](double end, std::uint32_t holder) {
    if (!holders.empty() && holders.back().holder == holder) {
      holders.back().end = end;
    } else {
      holders.push_back(stretch(group, end, holder));
    }
  };
  auto next = lengths.begin();
  double reached = 0;
  const auto fill_up_to = [&](double end) {
    constexpr double rounding = 1e-12;
    while (reached < end) {
      const double stop = reached + next->second < end - rounding ? reached + next->second : end;
      extend(stop, next->first);
      next->second -= stop - std::exchange(reached, stop);
      next += next->second < rounding ? 1 : 0;
    }
  };
  for (const Holding& holding : inherited) {
    fill_up_to(holding.from);
    extend(reached = holding.to, holding.holder);
  }
  fill_up_to(1);
}

void Duties::hand_down(std::uint32_t group, std::uint32_t level) {
  const std::vector<std::uint32_t>& subgroups = tree_.groups[group].subgroups;
  // A group that has given up all its members but one has nothing to hand over.
  const std::uint32_t below = level + (subgroups.size() > 1 ? 1 : 0);
  levels_[group] = level;
  if (below > level) {
    widths_.resize(std::max<std::size_t>(widths_.size(), below));
    widths_[level] = std::max(widths_[level], static_cast<std::uint32_t>(subgroups.size()));
  }
  std::vector<std::vector<Holding>> inherited(subgroups.size());
  double from = 0;
  for (const Stretch& held : holders_[group]) {
    inherited[held.subgroup].push_back({std::exchange(from, held.end), held.end, held.holder});
  }
  for (std::size_t place = 0; place < subgroups.size(); ++place) {
    if (const std::uint32_t subgroup = subgroups[place]; tree_.groups[subgroup].subgroups.empty()) {
      holders_[subgroup] = {{1, subgroup}};
    } else {
      assign(subgroup, inherited[place]);
      hand_down(subgroup, below);
    }
  }
}

}  // namespace topoplan::planner::collectives::cluster
