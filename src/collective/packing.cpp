#include "collective/packing.hpp"

#include <algorithm>
#include <cmath>

#include "graph/disjoint_trees.hpp"
#include "graph/random.hpp"

namespace topoplan {
namespace {

/// One demand is cut into this many, each of which then keeps only a few trees in play.
constexpr Rank most_parts = 32;

Goal goal_of(const Job& job) {
  if (job.collective == Collective::alltoall) {
    return Goal::between_pairs;
  }
  if (job.collective == Collective::allreduce && job.fabric->network().symmetric()) {
    return Goal::there_and_back;
  }
  return job.rooted() ? Goal::from_root : Goal::from_every_rank;
}

/// Up to here the linear program finds as few trees, and shallower ones.
constexpr Rank packs_exactly = 16;

/// Where the direct links are multiples of one rate and enough by themselves, a few trees of that rate meet the bound.
std::shared_ptr<const Pattern> whole_trees(const Network& network, Rank root, const Bound& bound, Budget& budget) {
  constexpr double most_trees = 32;
  double rate = infinity;
  for (const Arc& arc : network.arcs()) {
    rate = network.is_rank(arc.from) && network.is_rank(arc.to) ? std::min(rate, arc.capacity) : rate;
  }
  const double count = std::ceil(0.995 / bound.seconds_per_byte / rate);
  const double work = count * count * static_cast<double>(network.arcs().size()) * std::sqrt(network.rank_count()) * 4;
  if (count < 1 || count > most_trees || !budget.covers(work)) {
    return nullptr;
  }
  budget.spend(static_cast<std::uint64_t>(work));
  std::vector<TreeSet> sets(1);
  for (Tree& tree : disjoint_trees(network, root, static_cast<std::size_t>(count), rate)) {
    sets.front().trees.push_back({std::move(tree)});
  }
  return sets.front().trees.empty() ? nullptr : make_forest(network, std::move(sets));
}

}  // namespace

double Column::cost(std::span<const double> prices) const {
  double sum = 0;
  for (const Use& use : uses) {
    sum += prices[use.arc] * use.times;
  }
  return sum;
}

Packing::Packing(const Network& network, Goal goal, Rank root)
    : network_(network), goal_(goal), trees_(network, goal == Goal::there_and_back) {
  const auto& ranks = network.ranks();
  const std::size_t count = ranks.size();
  if (goal == Goal::from_root || goal == Goal::there_and_back) {
    const std::size_t parts = std::min<std::size_t>(count, most_parts);
    for (std::size_t part = 0; part < parts; ++part) {
      demands_.push_back({ranks[goal == Goal::from_root ? root : part * count / parts], absent, TreeSet::whole_vector,
                          1 / static_cast<double>(parts)});
    }
    return;
  }
  const double shard = 1 / static_cast<double>(count);
  for (std::size_t from = 0; from < count; ++from) {
    if (goal == Goal::from_every_rank) {
      demands_.push_back({ranks[from], absent, from, shard});
    }
    for (std::size_t ahead = 1; goal == Goal::between_pairs && ahead < count; ++ahead) {
      const std::size_t to = (from + ahead) % count;
      demands_.push_back({ranks[from], ranks[to], from * count + to, shard});
    }
  }
}

double Packing::deliveries() const { return (network_.rank_count() - 1) * (goal_ == Goal::there_and_back ? 2.0 : 1.0); }

Column Packing::column_of(Tree tree) const {
  Path arcs = tree.arcs();
  if (goal_ == Goal::there_and_back) {
    for (const ArcIndex arc : tree.arcs()) {
      arcs.push_back(network_.twin(arc));
    }
  }
  std::sort(arcs.begin(), arcs.end());
  Column column{std::move(tree), {}};
  for (const ArcIndex arc : arcs) {
    if (column.uses.empty() || column.uses.back().arc != arc) {
      column.uses.push_back({arc, 0});
    }
    ++column.uses.back().times;
    column.fingerprint = scramble(column.fingerprint + arc + 1);
  }
  return column;
}

Column Packing::cheapest(std::size_t demand, std::span<const double> prices, CheapTrees::Tolls tolls, Budget& budget) {
  const std::uint64_t work_before = trees_.work();
  const Demand& wanted = demands_[demand];
  if (wanted.target != absent && (demand == 0 || demands_[demand - 1].source != wanted.source)) {
    trees_.explore(wanted.source, prices, tolls.per_hop);
  }
  Column column = column_of(wanted.target == absent ? trees_.spanning(wanted.source, prices, tolls)
                                                    : trees_.path_to(wanted.target));
  budget.spend(trees_.work() - work_before + 8 * column.tree.arcs().size() + 120);
  return column;
}

void Packing::certify(std::vector<double> prices, Bound& bound, Budget& budget) {
  const bool gossip = goal_ == Goal::there_and_back && !network_.has_aggregators();
  if (!gossip && goal_ != Goal::between_pairs) {
    return;
  }
  const auto worth = [&](ArcIndex arc) { return prices[arc] * network_.arc(arc).capacity; };
  double dearest = 0;
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    if (gossip && network_.twin(arc) < arc) {
      prices[arc] = prices[network_.twin(arc)] = (prices[arc] + prices[network_.twin(arc)]) / 2;
    }
    dearest = std::max(dearest, worth(arc));
  }
  Bound proof{.reason = "no routing can relieve one without loading the others"};
  double supply = 0;
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    prices[arc] = worth(arc) > dearest / 100 ? prices[arc] : 0;
    supply += worth(arc);
    if (prices[arc] > 0) {
      proof.arcs.push_back(arc);
    }
  }
  double least_cost = gossip ? cheapest(0, prices, {}, budget).cost(prices) : 0;
  for (std::size_t demand = 0; !gossip && demand < demands_.size(); ++demand) {
    least_cost += demands_[demand].amount * cheapest(demand, prices, {}, budget).cost(prices);
  }
  proof.seconds_per_byte = supply > 0 ? least_cost / supply : 0;
  bound.raise(std::move(proof));
}

std::vector<TreeSet> Packing::harvest() {
  std::vector<TreeSet> sets;
  std::vector<std::uint64_t> fingerprints;
  for (Demand& demand : demands_) {
    if (sets.empty() || sets.back().shard != demand.shard) {
      sets.push_back({demand.shard, {}});
      fingerprints.clear();
    }
    auto& trees = sets.back().trees;
    for (Column& column : demand.columns) {
      const auto same = std::find(fingerprints.begin(), fingerprints.end(), column.fingerprint);
      if (same != fingerprints.end()) {
        trees[same - fingerprints.begin()].weight += column.weight;
      } else if (column.weight > demand.amount * 1e-5) {
        trees.push_back({std::move(column.tree), column.weight});
        fingerprints.push_back(column.fingerprint);
      }
    }
    demand.columns.clear();
  }
  return sets;
}

double least_packing_work(const Job& job) {
  constexpr double sweeps = 40;
  const Goal goal = goal_of(job);
  const double ranks = job.ranks();
  const double searches = goal == Goal::from_root || goal == Goal::there_and_back ? most_parts : ranks;
  return sweeps * searches * (4 * static_cast<double>(job.fabric->network().arcs().size()) + 40 * ranks);
}

Recipe packing_recipe(const Job& job, Bound& bound, Budget& budget) {
  const auto build = [&job, &bound, &budget](const Wiring& wiring) {
    constexpr double most_edges = 1.1e6;
    const Goal goal = goal_of(job);
    const double ranks = job.ranks();
    if (ranks * (goal == Goal::from_root || goal == Goal::there_and_back ? most_parts : ranks) > most_edges) {
      throw Unsuited(
          "searching for trees or relays is limited to 1,048 ranks, or 34,000 where there is one root or sum");
    }
    if (goal == Goal::from_root && job.ranks() > packs_exactly) {
      if (auto forest = whole_trees(wiring.network, job.root, bound, budget)) {
        return forest;
      }
    }
    Packing packing(wiring.network, goal, job.root);
    // Where the two halves of an allreduce are packed apart, each has only its own cut to aim for.
    Bound own = bound;
    const bool half = job.collective == Collective::allreduce && goal == Goal::from_every_rank;
    if (half) {
      own = cut_bound({job.fabric, wiring.reversed ? Collective::reducescatter : Collective::allgather});
    }
    balance(packing, ranks <= 64 ? 0.004 : 0.01, own, budget);
    polish(packing, own, budget);
    if (!half) {
      bound = std::move(own);
    }
    return make_forest(wiring.network, packing.harvest());
  };
  return {.algorithm = "packing", .build = build};
}

}  // namespace topoplan
