#include "plan/collective/cluster/group_tree.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::collectives::cluster {
namespace {

using Members = std::vector<std::uint32_t>;

/// One member needs no group round it.
std::uint32_t add_group(GroupTree& tree, Members members, double border) {
  if (members.size() == 1) {
    tree.groups[members.front()].border = std::min(tree.groups[members.front()].border, border);
    return members.front();
  }
  tree.groups.push_back({std::move(members), border});
  return static_cast<std::uint32_t>(tree.groups.size() - 1);
}

/// Deals too many members out to groups of their own, so that the weak ones are spread evenly.
Members split_if_wide(GroupTree& tree, Members members, double widest) {
  if (static_cast<double>(members.size()) <= widest) {
    return members;
  }
  std::vector<Members> hands(static_cast<std::size_t>(std::sqrt(members.size())));
  for (std::size_t place = 0; place < members.size(); ++place) {
    hands[place % hands.size()].push_back(members[place]);
  }
  members.clear();
  for (Members& hand : hands) {
    members.push_back(add_group(tree, std::move(hand), infinity));
  }
  return members;
}

Members join_pods(const Cluster& cluster, const SwitchLevel& level, GroupTree& tree, const Members& members,
                  double widest, std::uint32_t root_island) {
  const std::vector<double> borders = border_capacities(cluster.network(), level.pods, false);
  std::map<std::uint32_t, Members> pods;
  for (const std::uint32_t member : members) {
    std::uint32_t island = member;
    while (island >= cluster.island_count()) {
      island = tree.groups[island].subgroups.front();
    }
    pods[cluster.structure().pod_of(level, island)].push_back(member);
  }
  Members joined;
  for (auto& [pod, inside] : pods) {
    Members subgroups = split_if_wide(tree, std::move(inside), widest);
    joined.push_back(add_group(tree, std::move(subgroups), level.pods.group_count > 1 ? borders[pod] : infinity));
    if (root_island != absent && pod == cluster.structure().pod_of(level, root_island) &&
        tree.groups[joined.back()].border == borders[pod]) {
      tree.groups[joined.back()].taken = 1;
    }
  }
  return joined;
}

class Allowances {
 public:
  Allowances(const Cluster& cluster, DataStart origin, GroupTree& tree)
      : cluster_(cluster), origin_(origin), tree_(tree), own_sums_(origin == DataStart::anywhere ? 1 : 0) {}

  void settle() {
    double low = 0;
    double high = 1 / tree_.groups.front().border;
    while (!fit(high)) {
      low = high;
      high *= 2;
    }
    while (high - low > thresholds::duty_slack * high / 4) {
      const double middle = (low + high) / 2;
      (fit(middle) ? high : low) = middle;
    }
    if (!fit(high * (1 + thresholds::duty_slack))) {
      fit(high);
    }
    for (std::size_t group = 0; group < members_.size(); ++group) {
      tree_.groups[group].subgroups = std::move(members_[group]);
    }
  }

 private:
  /// Whether all can be done in `time` seconds for each byte. Leaves the spare amounts and the members for that time.
  bool fit(double time) {
    auto& groups = tree_.groups;
    members_.resize(groups.size());
    given_up_.resize(groups.size());
    const auto outermost = static_cast<double>(groups[tree_.top].subgroups.size());
    for (std::uint32_t island = 0; island < cluster_.island_count(); ++island) {
      const double own =
          origin_ == DataStart::shards ? 1.0 * cluster_.island(island).rank_count / cluster_.network().rank_count() : 0;
      groups[island].spare = time * groups[island].border - groups[island].taken - own_sums_ - own * (outermost - 1);
      if (groups[island].spare < 0 || time * groups[island].border < 1 - own) {
        return false;
      }
    }
    for (std::uint32_t group = cluster_.island_count(); group < groups.size(); ++group) {
      if (!fit_group(group, time)) {
        return false;
      }
    }
    return true;
  }

  bool fit_group(std::uint32_t number, double time) {
    GroupTree::Group& group = tree_.groups[number];
    Members& members = members_[number] = group.subgroups;
    for (const std::uint32_t subgroup : group.subgroups) {
      members.insert(members.end(), given_up_[subgroup].begin(), given_up_[subgroup].end());
    }
    const auto spare = [&](std::uint32_t member) -> double& { return tree_.groups[member].spare; };
    group.spare = 1;
    for (const std::uint32_t member : members) {
      group.spare += spare(member) - 1;
    }
    if (number == tree_.top) {
      // Whoever forms the final sum does not send its own part of it anywhere.
      return origin_ != DataStart::anywhere || group.spare + 1 >= 0;
    }
    // The duties of the outermost group are fixed unless the data may start anywhere.
    const bool may_give_up = group.parent != tree_.top || origin_ == DataStart::anywhere;
    Members& given_up = given_up_[number] = {};
    double exported = 0;
    while (may_give_up && group.spare < 0 && members.size() > 1) {
      const auto weakest = std::min_element(members.begin(), members.end(),
                                            [&](std::uint32_t a, std::uint32_t b) { return spare(a) < spare(b); });
      group.spare += 1 - spare(*weakest);
      exported += spare(*weakest);
      given_up.push_back(*weakest);
      members.erase(weakest);
    }
    const double entries = 1 + static_cast<double>(given_up.size());
    const double room = time * group.border - group.taken - own_sums_ * entries;
    if (group.spare < 0 || (origin_ != DataStart::shards && time * group.border < entries)) {
      return false;
    }
    if (exported += group.spare; exported > room) {
      group.spare *= room / exported;
      for (const std::uint32_t member : given_up) {
        spare(member) *= room / exported;
      }
    }
    return true;
  }

  const Cluster& cluster_;
  DataStart origin_;
  GroupTree& tree_;
  double own_sums_;  // Copies that every group must send out before any duty.
  std::vector<Members> members_;
  std::vector<Members> given_up_;
};

void link_to_parents(GroupTree& tree) {
  for (std::uint32_t group = 0; group < tree.groups.size(); ++group) {
    std::uint32_t place = 0;
    for (const std::uint32_t subgroup : tree.groups[group].subgroups) {
      tree.groups[subgroup].parent = group;
      tree.groups[subgroup].place = place++;
    }
  }
}

}  // namespace

GroupTree group_islands(const Cluster& cluster, Grouping grouping, DataStart origin, std::uint32_t root_island) {
  GroupTree tree;
  for (std::uint32_t island = 0; island < cluster.island_count(); ++island) {
    tree.groups.push_back({.border = cluster.cohort(island).capacity});
  }
  Members members;
  for (const Cohort& cohort : cluster.cohorts()) {
    std::copy_if(cohort.islands.begin(), cohort.islands.end(), std::back_inserter(members),
                 [&](std::uint32_t island) { return origin != DataStart::root || island != root_island; });
  }
  const auto& levels = cluster.structure().levels;
  const std::size_t count = grouping == Grouping::none ? 0 : grouping == Grouping::pods ? 1 : levels.size();
  const double widest = thresholds::most_handovers / cluster.island_count();
  for (std::size_t level = 0; level < count; ++level) {
    members = join_pods(cluster, levels[level], tree, members, level == 0 ? thresholds::widest_pod : widest,
                        origin == DataStart::root ? root_island : absent);
  }
  members = split_if_wide(tree, std::move(members), widest);
  tree.top = add_group(tree, std::move(members), infinity);
  if (origin == DataStart::root) {
    tree.top = add_group(tree, {root_island, tree.top}, infinity);
  }
  link_to_parents(tree);
  Allowances(cluster, origin, tree).settle();
  link_to_parents(tree);
  return tree;
}

}  // namespace topoplan::planner::collectives::cluster
