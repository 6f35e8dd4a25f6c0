#include "plan/pick/pool.hpp"

#include <algorithm>
#include <map>
#include <queue>
#include <tuple>
#include <utility>

#include "model/structure/tiers.hpp"

namespace topoplan::planner::picking {
namespace {

bool has(const Choice& choice, Rank rank) { return std::binary_search(choice.begin(), choice.end(), rank); }

/// How many of the ranks each group has.
std::map<std::uint32_t, std::size_t> tally(const std::vector<std::uint32_t>& group, const Choice& ranks) {
  std::map<std::uint32_t, std::size_t> counts;
  for (const Rank rank : ranks) {
    ++counts[group[rank]];
  }
  return counts;
}

double pairs(std::size_t count) { return static_cast<double>(count) * (static_cast<double>(count) - 1) / 2; }

}  // namespace

Pool::Pool(const Network& network) : network_(network) {
  std::vector<Tier> tiers = find_tiers(network);
  tiers.push_back({std::vector<std::uint32_t>(network.node_count()), 1});
  std::size_t groups = std::max<std::size_t>(network.rank_count(), 2);
  for (const Tier& tier : tiers) {
    if (tier.group_count < groups && (tier.group_count < network.rank_count() || &tier == &tiers.back())) {
      groups = tier.group_count;
      Level& level = levels_.emplace_back(Level{{}, std::vector<Choice>(groups)});
      for (Rank rank = 0; rank < network.rank_count(); ++rank) {
        level.group.push_back(tier.group[network.ranks()[rank]]);
        level.members[level.group.back()].push_back(rank);
      }
    }
  }
}

Pool Pool::only(const Choice& kept) const {
  Pool part = *this;
  for (Level& level : part.levels_) {
    for (Choice& members : level.members) {
      std::erase_if(members, [&](Rank rank) { return !has(kept, rank); });
    }
  }
  return part;
}

Fit Pool::fit(const Choice& choice) const {
  Fit fit{{0}, {0}};
  for (const Rank rank : choice) {
    for (const ArcIndex index : network_.out(network_.ranks()[rank])) {
      if (const Arc& arc = network_.arc(index); network_.is_rank(arc.to)) {
        const bool inside = has(choice, network_.rank_of(arc.to));
        fit.kept[0] -= inside ? arc.capacity : 0;
        fit.lost[0] += inside ? 0 : arc.capacity;
      }
    }
  }
  for (const Level& level : levels_) {
    fit.kept.push_back(0);
    fit.lost.push_back(0);
    for (const auto& [group, taken] : tally(level.group, choice)) {
      const std::size_t size = level.members[group].size();
      fit.kept.back() -= pairs(taken);
      fit.lost.back() += pairs(size) - pairs(size - taken);
    }
  }
  return fit;
}

/// Adds members one at a time, each the one with the most capacity to those before it, or the first to have had it.
void Pool::grow(const Choice& members, std::size_t count, std::size_t seed, Choice& choice) const {
  std::map<Rank, double> pull;  // Negative once taken.
  std::priority_queue<std::tuple<double, std::int64_t, Rank>> queue;
  std::int64_t age = 0;
  for (std::size_t next = seed; count > 0;) {
    if (queue.empty()) {
      queue.emplace(0, 0, members[next++ % members.size()]);
    }
    const Rank rank = std::get<2>(queue.top());
    queue.pop();
    if (std::exchange(pull[rank], -1) < 0) {
      continue;
    }
    choice.push_back(rank);
    --count;
    for (const ArcIndex arc : network_.out(network_.ranks()[rank])) {
      if (const Rank peer = network_.rank_of(network_.arc(arc).to); has(members, peer) && pull[peer] >= 0) {
        queue.emplace(pull[peer] += network_.arc(arc).capacity, --age, peer);
      }
    }
  }
}

/// Takes the largest subgroups whole until the rest fits into one, and goes on in the smallest that it fits.
Choice Pool::pack(std::size_t level, std::uint32_t group, std::size_t count, std::size_t seed) const {
  Choice choice;
  for (; level > 0; --level) {
    const Level& inner = levels_[level - 1];
    const auto counts = tally(inner.group, levels_[level].members[group]);
    std::vector<std::pair<std::uint32_t, std::size_t>> parts(counts.begin(), counts.end());
    std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) { return a.second > b.second; });
    auto part = parts.begin();
    for (; part->second < count; ++part) {
      choice.insert(choice.end(), inner.members[part->first].begin(), inner.members[part->first].end());
      count -= part->second;
    }
    const auto too_small = std::find_if(part, parts.end(), [&](const auto& next) { return next.second < count; });
    group = std::min_element(part, too_small, [](const auto& a, const auto& b) { return a.second < b.second; })->first;
  }
  grow(levels_[0].members[group], count, seed, choice);
  std::sort(choice.begin(), choice.end());
  return choice;
}

std::vector<Choice> Pool::compact_choices(std::size_t count) const {
  constexpr std::size_t most_seeds = 16;
  constexpr std::size_t most_work = 500'000;
  std::vector<Choice> choices;
  std::size_t work = 0;
  for (std::size_t seed = 0; seed < most_seeds && (seed == 0 || work < most_work); ++seed) {
    for (std::size_t level = 0; level < levels_.size(); ++level) {
      for (std::uint32_t group = 0; group < levels_[level].members.size(); ++group) {
        if (const std::size_t size = levels_[level].members[group].size(); size >= count) {
          choices.push_back(pack(level, group, count, seed));
          work += size;
        }
      }
    }
  }
  std::sort(choices.begin(), choices.end());
  choices.erase(std::unique(choices.begin(), choices.end()), choices.end());
  return choices;
}

Choice Pool::levelled(const Choice& choice) const {
  const Level& level = levels_[0];
  auto counts = tally(level.group, choice);
  for (auto& [group, count] : counts) {
    count = 0;
  }
  for (std::size_t left = choice.size(); left > 0;) {
    for (auto& [group, count] : counts) {
      if (left > 0 && count < level.members[group].size()) {
        ++count;
        --left;
      }
    }
  }
  Choice even;
  for (const auto& [group, count] : counts) {
    grow(level.members[group], count, 0, even);
  }
  std::sort(even.begin(), even.end());
  return even;
}

Choice Pool::neighbours(const Choice& choice) const {
  Choice others;
  for (const auto& [group, count] : tally(levels_[0].group, choice)) {
    const Choice& members = levels_[0].members[group];
    std::copy_if(members.begin(), members.end(), std::back_inserter(others),
                 [&](Rank rank) { return !has(choice, rank); });
  }
  std::sort(others.begin(), others.end());
  return others;
}

}  // namespace topoplan::planner::picking
