#include "plan/congestion/problem.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {

Column::Column(Tree route, double amount) : tree(std::move(route)), weight(amount) {
  for (const ArcIndex arc : tree.arcs()) {
    fingerprint += scramble(arc + 1);
  }
}

void Commodity::learn(Column column) {
  const auto same = [&](const Column& other) { return other.fingerprint == column.fingerprint; };
  if (column.tree.edge_count() > 0 && std::none_of(columns.begin(), columns.end(), same)) {
    column.weight = 0;
    columns.push_back(std::move(column));
  }
}

CongestionProblem::CongestionProblem(const Network& network, std::vector<Commodity> commodities, Bound bound,
                                     std::vector<double> background)
    : network_(network),
      commodities_(std::move(commodities)),
      bound_(std::move(bound)),
      background_(std::move(background)),
      forwarding_(network, false),
      aggregating_(network, true) {
  background_.resize(network.arcs().size());
  for (const Commodity& commodity : commodities_) {
    const std::size_t ranks = commodity.members.empty() ? network_of(commodity).rank_count() : commodity.members.size();
    const double receivers = commodity.is_path() ? 1 : std::max(1.0, static_cast<double>(ranks) - 1);
    deliveries_ += commodity.amount * receivers * (commodity.there_and_back ? 2 : 1);
    mirrored_ = mirrored_ && commodity.there_and_back;
  }
}

double CongestionProblem::cost(const Commodity& commodity, const Column& column, std::span<const double> prices) const {
  double sum = 0;
  for_each_arc(commodity, column, [&](ArcIndex arc) { sum += prices[arc]; });
  return sum;
}

std::vector<double> CongestionProblem::loads() const {
  std::vector<double> loads = background_;
  for (const Commodity& commodity : commodities_) {
    for (const Column& column : commodity.columns) {
      for_each_arc(commodity, column, [&](ArcIndex arc) { loads[arc] += column.weight; });
    }
  }
  return loads;
}

double CongestionProblem::congestion(std::span<const double> loads) const {
  double most = 0;
  for (ArcIndex arc = 0; arc < loads.size(); ++arc) {
    most = std::max(most, loads[arc] / network_.arc(arc).capacity);
  }
  return most;
}

bool CongestionProblem::starts_batch(std::size_t number) const {
  const Commodity& next = commodities_[number];
  const Commodity& last = commodities_[number == 0 ? 0 : number - 1];
  return number == 0 || !next.is_path() || !last.is_path() || next.source != last.source ||
         next.there_and_back != last.there_and_back || next.scope != last.scope;
}

std::size_t CongestionProblem::batch_end(std::size_t first) const {
  std::size_t end = first + 1;
  while (end < commodities_.size() && !starts_batch(end)) {
    ++end;
  }
  return end;
}

std::span<const double> CongestionProblem::prices_for(const Commodity& commodity, std::span<const double> prices,
                                                      Budget& budget) {
  if (!commodity.there_and_back && commodity.scope == nullptr) {
    return prices;
  }
  own_prices_.resize(network_of(commodity).arcs().size());
  budget.spend(own_prices_.size() / 4);
  for (ArcIndex own = 0; own < own_prices_.size(); ++own) {
    const ArcIndex arc = commodity.scope == nullptr ? own : commodity.scope->arcs[own];
    own_prices_[own] = commodity.there_and_back ? (prices[arc] + prices[network_.twin(arc)]) / 2 : prices[arc];
  }
  return own_prices_;
}

CheapTrees& CongestionProblem::search_for(const Commodity& commodity) {
  const bool aggregate = commodity.there_and_back && !commodity.is_path();
  if (commodity.scope == nullptr) {
    return aggregate ? aggregating_ : forwarding_;
  }
  return scoped_.try_emplace({commodity.scope, aggregate}, commodity.scope->network, aggregate).first->second;
}

Column CongestionProblem::scoped_path(std::size_t number, std::span<const double> prices, double toll_per_hop,
                                      Budget& budget) {
  const Commodity& commodity = commodities_[number];
  CheapTrees& search = search_for(commodity);
  if (starts_batch(number)) {
    const std::uint64_t before = search.work();
    search.explore(commodity.source, prices_for(commodity, prices, budget), toll_per_hop);
    budget.spend(search.work() - before);
  }
  return {search.path_to(commodity.sink), 0};
}

Column CongestionProblem::lone_path(std::size_t number, std::span<const double> prices, double toll_per_hop,
                                    Budget& budget) {
  if (!backward_) {
    backward_.emplace(reversed_.emplace(network_.reversed()), false);
    budget.spend(thresholds::setup_work_per_arc * prices.size());
  }
  const Commodity& commodity = commodities_[number];
  const std::uint64_t before = forwarding_.work();
  forwarding_.explore_between(commodity.source, commodity.sink, *backward_, prices_for(commodity, prices, budget),
                              toll_per_hop);
  budget.spend(forwarding_.work() - before);
  lone_work_ += forwarding_.work() - before;
  ++lone_searches_;
  explored_end_ = 0;
  return {forwarding_.path_to(commodity.sink), 0};
}

Column CongestionProblem::path(std::size_t number, std::span<const double> prices, double toll_per_hop,
                               Budget& budget) {
  const Commodity& commodity = commodities_[number];
  if (commodity.scope != nullptr) {
    return scoped_path(number, prices, toll_per_hop, budget);
  }
  if (starts_batch(number) || number >= explored_end_) {
    const std::size_t end = batch_end(number);
    const std::uint64_t whole_search = prices.size() + thresholds::work_per_node * network_.node_count();
    if (end == number + 1 || (end - number) * lone_work_ <= whole_search * lone_searches_) {
      return lone_path(number, prices, toll_per_hop, budget);
    }
    sinks_.clear();
    for (explored_end_ = number; explored_end_ < end; ++explored_end_) {
      sinks_.push_back(commodities_[explored_end_].sink);
    }
    const std::uint64_t before = forwarding_.work();
    forwarding_.explore_until(commodity.source, sinks_, prices_for(commodity, prices, budget), toll_per_hop);
    budget.spend(forwarding_.work() - before);
  }
  return {forwarding_.path_to(commodity.sink), 0};
}

Column CongestionProblem::cheapest(std::size_t number, std::span<const double> prices, CheapTrees::Tolls tolls,
                                   Budget& budget) {
  const Commodity& commodity = commodities_[number];
  const auto tree = [&] {
    CheapTrees& search = search_for(commodity);
    const std::uint64_t before = search.work();
    Tree found = search.spanning(commodity.source, prices_for(commodity, prices, budget), tolls, commodity.members);
    budget.spend(search.work() - before);
    return found;
  };
  Column column = commodity.is_path() ? path(number, prices, tolls.per_hop, budget) : Column(tree(), 0);
  budget.spend(thresholds::work_per_column_arc * column.tree.arcs().size() + thresholds::work_per_column);
  return column;
}

Column CongestionProblem::arborescence(std::size_t number, std::span<const double> prices, double toll_per_hop,
                                       KnownRoutes& known, Budget& budget) {
  const Commodity& commodity = commodities_[number];
  const Network& network = network_of(commodity);
  const std::uint64_t pairs = std::uint64_t{network.rank_count()} * network.rank_count();
  if (!known.routes || known.scope != commodity.scope) {
    known.routes.emplace(network, prices_for(commodity, prices, budget), toll_per_hop);
    known.scope = commodity.scope;
    budget.spend(thresholds::work_per_routed_pair * pairs);
  }
  budget.spend(thresholds::work_per_contracted_pair * pairs);
  return {known.routes.value().from(network.rank_of(commodity.source)), 0};
}

bool CongestionProblem::has_exact_cost(const Commodity& commodity) const {
  const Network& network = network_of(commodity);
  if (commodity.scope != nullptr && !commodity.scope->proves) {
    return false;
  }
  if (commodity.is_path() || !commodity.members.empty()) {
    return commodity.is_path();
  }
  // For one collective alone, cuts already bound its one-way trees exactly.
  return commodity.there_and_back
             ? !network.has_aggregators()
             : commodity.scope != nullptr && network.rank_count() <= thresholds::quick_packing_ranks;
}

void CongestionProblem::raise_bound(std::vector<double> prices, double cutoff, Budget& budget) {
  // The others count as free.
  const auto exact = [&](const Commodity& commodity) { return has_exact_cost(commodity); };
  if (std::none_of(commodities_.begin(), commodities_.end(), exact)) {
    return;
  }
  const auto earnings = [&](ArcIndex arc) { return prices[arc] * network_.arc(arc).capacity; };
  double most = 0;
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    most = std::max(most, earnings(arc));
  }
  Bound proof{.proof = Proof::prices};
  double earned = 0;
  double paid = 0;
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    prices[arc] = earnings(arc) > most * cutoff ? prices[arc] : 0;
    earned += earnings(arc);
    paid += prices[arc] * background_[arc];
    if (prices[arc] > 0) {
      proof.arcs.push_back(arc);
    }
  }
  double least = 0;
  KnownRoutes known;
  for (std::size_t number = 0; number < commodities_.size(); ++number) {
    if (const Commodity& commodity = commodities_[number]; exact(commodity)) {
      if (starts_batch(number) && budget.exhausted()) {
        return;
      }
      // A two-way tree costs the same from any root, and a pool of one-way trees has only one.
      if (commodity.is_path() || !commodity.pooled) {
        const bool one_way_tree = !commodity.is_path() && !commodity.there_and_back;
        least =
            cost(commodity,
                 one_way_tree ? arborescence(number, prices, 0, known, budget) : cheapest(number, prices, {}, budget),
                 prices);
      }
      paid += commodity.amount * least;
    }
  }
  proof.seconds_per_byte = earned > 0 ? paid / earned : 0;
  bound_.raise(std::move(proof));
}

std::vector<WeightedTree> CongestionProblem::take_trees(std::size_t first) {
  std::vector<WeightedTree> trees;
  std::vector<std::uint64_t> fingerprints;
  double total = 0;
  for (std::size_t next = first; next == first || (next < commodities_.size() && commodities_[next].pooled); ++next) {
    for (Column& column : std::exchange(commodities_[next].columns, {})) {
      const auto same = std::find(fingerprints.begin(), fingerprints.end(), column.fingerprint);
      if (same != fingerprints.end()) {
        trees[same - fingerprints.begin()].weight += column.weight;
      } else if (column.weight > commodities_[next].amount * thresholds::negligible_weight) {
        trees.push_back({std::move(column.tree), column.weight});
        fingerprints.push_back(column.fingerprint);
      }
    }
  }
  for (const WeightedTree& tree : trees) {
    total += tree.weight;
  }
  for (WeightedTree& tree : trees) {
    tree.weight /= total;
  }
  return trees;
}

}  // namespace topoplan::planner::congestion
