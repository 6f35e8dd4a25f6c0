// Minimum congestion: split each commodity over paths or trees, its columns, so that the busiest arc finishes soonest.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "model/graph/arborescence.hpp"
#include "model/graph/cheap_trees.hpp"
#include "plan/congestion/bound.hpp"
#include "plan/congestion/budget.hpp"

namespace topoplan::planner::congestion {

inline double total_latency(const Network& network, std::span<const ArcIndex> path) {
  double latency = 0;
  for (const ArcIndex arc : path) {
    latency += network.arc(arc).latency;
  }
  return latency;
}

struct Column {
  Column(Tree route, double amount);

  Tree tree;
  double weight;                  ///< The part of its commodity's amount that it carries.
  std::uint64_t fingerprint = 0;  ///< The same for trees with the same arcs.
};

/// A smaller network to which some commodities keep. Their nodes and their columns' arcs go by its numbers.
struct Scope {
  const Network& network;
  std::vector<ArcIndex> arcs;  ///< For each of its arcs, the problem's arc that is loaded.
  bool proves = false;         ///< Nothing outside it, and nothing but paths and trees, could carry them more cheaply.
};

struct Commodity {
  NodeIndex source = 0;
  NodeIndex sink = absent;               ///< Of a path; `absent` for a tree.
  std::span<const NodeIndex> members{};  ///< The ranks that a tree must reach; all if empty. The caller keeps them.
  double amount = 0;                     ///< More than zero.
  /// It also comes back over the twins of its arcs, and a tree may branch at aggregating switches.
  bool there_and_back = false;
  bool pooled = false;            ///< It and the commodity before it are parts of one whole, and may trade weight.
  std::vector<Column> columns{};  ///< None, or a routing to start from.
  const Scope* scope = nullptr;   ///< The caller keeps it. Commodities of one scope are quickest as neighbours.

  [[nodiscard]] bool is_path() const { return sink != absent; }
  /// Adds it with no weight unless it is known.
  void learn(Column column);
};

class CongestionProblem {
 public:
  /// Each source can reach its sinks or members. Paths from one source are quickest as neighbours. `bound` is above
  /// zero, and is for the amounts as given. `background` is what each arc carries anyway, and may be empty.
  CongestionProblem(const Network& network, std::vector<Commodity> commodities, Bound bound,
                    std::vector<double> background = {});
  CongestionProblem(const CongestionProblem&) = delete;
  CongestionProblem& operator=(const CongestionProblem&) = delete;

  [[nodiscard]] const Network& network() const { return network_; }
  [[nodiscard]] std::vector<Commodity>& commodities() { return commodities_; }
  [[nodiscard]] const std::vector<double>& background() const { return background_; }
  [[nodiscard]] const Bound& bound() const { return bound_; }
  /// The amounts, each times the number of its receivers.
  [[nodiscard]] double deliveries() const { return deliveries_; }
  /// Whether everything goes there and back, so that an arc's load is its twin's.
  [[nodiscard]] bool mirrored() const { return mirrored_; }

  /// Calls `visit` once for each time that the column crosses an arc.
  void for_each_arc(const Commodity& commodity, const Column& column, auto visit) const {
    for (const ArcIndex own : column.tree.arcs()) {
      const ArcIndex arc = commodity.scope == nullptr ? own : commodity.scope->arcs[own];
      visit(arc);
      if (commodity.there_and_back) {
        visit(network_.twin(arc));
      }
    }
  }
  [[nodiscard]] double cost(const Commodity& commodity, const Column& column, std::span<const double> prices) const;
  /// By arc, background included.
  [[nodiscard]] std::vector<double> loads() const;
  /// The time of the busiest arc.
  [[nodiscard]] double congestion(std::span<const double> loads) const;

  /// The end of the commodities from `first` on that one search can serve: paths from one source.
  [[nodiscard]] std::size_t batch_end(std::size_t first) const;
  /// The cheapest path for a commodity without a scope, with an empty tree if the sink is out of reach.
  Column lone_path(std::size_t number, std::span<const double> prices, double toll_per_hop, Budget& budget);
  /// The same, for calls in rising order. Where that is less work, one search serves the rest of the batch.
  Column path(std::size_t number, std::span<const double> prices, double toll_per_hop, Budget& budget);
  /// Call for a whole batch, in order. The tree is empty if it cannot keep to `tolls.tallest`.
  Column cheapest(std::size_t number, std::span<const double> prices, CheapTrees::Tolls tolls, Budget& budget);
  /// The very cheapest tree to all ranks, where prices differ by direction. Call in order, for one set of prices and
  /// tolls until `known` is made anew.
  struct KnownRoutes {
    std::optional<Arborescences> routes;
    const Scope* scope = nullptr;
  };
  Column arborescence(std::size_t number, std::span<const double> prices, double toll_per_hop, KnownRoutes& known,
                      Budget& budget);
  /// Raises the bound by weak duality: every byte pays at least for its cheapest column, and the arcs earn at most
  /// price x capacity a second. Arcs that earn under `cutoff` times the most are left out of the proof.
  void raise_bound(std::vector<double> prices, double cutoff, Budget& budget);

  /// Moves out the trees of this commodity and of those pooled with it, each once, with weights that add up to 1.
  std::vector<WeightedTree> take_trees(std::size_t first);

 private:
  [[nodiscard]] bool starts_batch(std::size_t number) const;
  [[nodiscard]] const Network& network_of(const Commodity& commodity) const {
    return commodity.scope == nullptr ? network_ : commodity.scope->network;
  }
  /// Whether its cheapest column is sure to be found, and nothing else could be cheaper.
  [[nodiscard]] bool has_exact_cost(const Commodity& commodity) const;
  CheapTrees& search_for(const Commodity& commodity);
  Column scoped_path(std::size_t number, std::span<const double> prices, double toll_per_hop, Budget& budget);
  std::span<const double> prices_for(const Commodity& commodity, std::span<const double> prices, Budget& budget);

  const Network& network_;
  std::vector<Commodity> commodities_;
  Bound bound_;
  std::vector<double> background_;
  double deliveries_ = 0;
  bool mirrored_ = true;
  CheapTrees forwarding_;
  CheapTrees aggregating_;
  std::optional<Network> reversed_;  // These two are made when a path is first searched for alone.
  std::optional<CheapTrees> backward_;
  std::map<std::pair<const Scope*, bool>, CheapTrees> scoped_;  // With and without aggregation.
  std::vector<double> own_prices_;
  std::vector<NodeIndex> sinks_;
  std::size_t explored_end_ = 0;  // Of the paths that the last search found.
  std::uint64_t lone_work_ = 0;
  std::uint64_t lone_searches_ = 0;
};

}  // namespace topoplan::planner::congestion
