#include "transfers/splitting.hpp"

#include <ClpSimplex.hpp>
#include <algorithm>

#include "topology/interruption.hpp"

namespace topoplan::transfers {
namespace {

constexpr std::uint64_t most_search_work = 40'000'000;
constexpr std::uint64_t most_solver_work = 600'000'000;

/// Minimises the busiest arc's time. Variable 0 is that time in `unit`s; the others are fractions of a demand.
class SplitProgram {
 public:
  SplitProgram(const Network& network, std::vector<Demand>& demands, double unit, double deadline)
      : network_(network), demands_(demands), unit_(unit), deadline_(deadline), known_(demands.size()) {
    const int arcs = static_cast<int>(network.arcs().size());
    model_.setLogLevel(0);
    model_.setMaximumIterations(20'000);
    model_.resize(arcs + static_cast<int>(demands.size()), 0);
    std::vector<int> rows;
    for (int row = 0; row < model_.numberRows(); ++row) {
      model_.setRowBounds(row, row < arcs ? -COIN_DBL_MAX : 1, row < arcs ? 0 : 1);
      rows.push_back(row);
    }
    model_.addColumn(arcs, rows.data(), std::vector(rows.size(), -1.0).data(), 0, COIN_DBL_MAX, 1);
  }

  /// Takes in the routes that are new. False if there is no answer.
  bool solve(std::uint64_t& work) {
    allow_interruption();
    add_columns();
    model_.primal();
    work += (model_.numberIterations() + 20ULL) * (model_.getNumElements() / 2 + 10ULL * model_.numberRows());
    return model_.isProvenOptimal();
  }

  [[nodiscard]] double seconds() const { return model_.getColSolution()[0] * unit_; }

  [[nodiscard]] std::vector<double> prices() const {
    std::vector<double> prices;
    for (ArcIndex arc = 0; arc < network_.arcs().size(); ++arc) {
      // The small constant keeps routes short where nothing is scarce.
      prices.push_back((std::max(0.0, -model_.getRowPrice()[arc]) + 1e-10) / network_.arc(arc).capacity);
    }
    return prices;
  }

  /// Of the splits that are as quick as the last, gives the demands the one with the fewest hops.
  void adopt(std::uint64_t& work) {
    model_.setColumnUpper(0, model_.getColSolution()[0] * (1 + 1e-9));
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      model_.setObjectiveCoefficient(static_cast<int>(column) + 1, static_cast<double>(share(column).path.size()));
    }
    if (!solve(work)) {
      return;
    }
    for (std::size_t column = 0; column < columns_.size(); ++column) {
      const double fraction = model_.getColSolution()[column + 1];
      share(column).bytes = fraction > 1e-6 ? fraction * demands_[columns_[column].first].bytes : 0;
    }
  }

 private:
  Share& share(std::size_t column) { return demands_[columns_[column].first].shares[columns_[column].second]; }

  void add_columns() {
    std::vector<CoinBigIndex> starts{0};
    std::vector<int> rows;
    std::vector<double> entries;
    std::vector<double> most;
    for (std::size_t number = 0; number < demands_.size(); ++number) {
      const Demand& demand = demands_[number];
      for (std::size_t& place = known_[number]; place < demand.shares.size(); ++place) {
        const double sending = 1 - demand.shares[place].latency / deadline_;
        const bool in_time = sending > 1e-6;
        for (const ArcIndex arc : demand.shares[place].path) {
          rows.push_back(static_cast<int>(arc));
          entries.push_back(demand.bytes / network_.arc(arc).capacity / unit_ / (in_time ? sending : 1));
        }
        rows.push_back(static_cast<int>(network_.arcs().size() + number));
        entries.push_back(1);
        starts.push_back(static_cast<CoinBigIndex>(rows.size()));
        most.push_back(in_time ? COIN_DBL_MAX : 0);
        columns_.emplace_back(number, place);
      }
    }
    if (!most.empty()) {
      model_.addColumns(static_cast<int>(most.size()), nullptr, most.data(), nullptr, starts.data(), rows.data(),
                        entries.data());
    }
  }

  const Network& network_;
  std::vector<Demand>& demands_;
  double unit_;
  double deadline_;
  std::vector<std::size_t> known_;                            // How many shares of each demand have a column.
  std::vector<std::pair<std::size_t, std::size_t>> columns_;  // A demand and its share.
  ClpSimplex model_;
};

}  // namespace

Splitter::Splitter(const Network& network, std::vector<Demand>& demands, double bound)
    : network_(network),
      demands_(demands),
      search_(network),
      bound_(bound),
      loads_(network.arcs().size()),
      prices_(network.arcs().size()) {
  for (const Demand& demand : demands) {
    for (const Share& share : demand.shares) {
      for (const ArcIndex arc : share.path) {
        loads_[arc] += share.bytes;
      }
    }
  }
}

double Splitter::price(ArcIndex arc, double extra_bytes) const {
  const double capacity = network_.arc(arc).capacity;
  double pressure = std::min((loads_[arc] + extra_bytes) / capacity / busiest_, 4.0);
  for (int times = 0; times < squarings_; ++times) {
    pressure *= pressure;
  }
  return (pressure + 1e-6) / capacity;
}

/// Moves bytes until the two routes cost the same.
void Splitter::shift(Share& from, Share& to) {
  allow_interruption();
  const auto only_on = [](Path path, const Path& other) {
    std::erase_if(path, [&](ArcIndex arc) { return std::find(other.begin(), other.end(), arc) != other.end(); });
    return path;
  };
  const Path relieved = only_on(from.path, to.path);
  const Path burdened = only_on(to.path, from.path);
  const auto pays = [&](double bytes) {
    double gain = 0;
    for (const ArcIndex arc : relieved) {
      gain += price(arc, -bytes);
    }
    for (const ArcIndex arc : burdened) {
      gain -= price(arc, bytes);
    }
    work_ += relieved.size() + burdened.size();
    return gain > 0;
  };
  double moved = pays(from.bytes) ? from.bytes : 0;
  for (int parts = moved == 0 && pays(0) ? 2 : 0; parts > 0 && parts <= 256; parts *= 2) {
    moved += pays(moved + from.bytes / parts) ? from.bytes / parts : 0;
  }
  from.bytes -= moved;
  to.bytes += moved;
  for (const auto& [arcs, change] : {std::pair(&relieved, -moved), std::pair(&burdened, moved)}) {
    for (const ArcIndex arc : *arcs) {
      loads_[arc] += change;
      prices_[arc] = price(arc, 0);
    }
  }
}

void Splitter::rebalance(std::span<Demand> demands) {
  search_.explore(demands, prices_);
  for (Demand& demand : demands) {
    const std::size_t cheapest = demand.share_of(network_, search_.path_to(demand.to));
    for (std::size_t place = 0; place < demand.shares.size(); ++place) {
      if (place != cheapest && demand.shares[place].bytes > 0) {
        shift(demand.shares[place], demand.shares[cheapest]);
      }
    }
    // The first route stays, as the one to fall back on.
    const auto idle = [](const Share& share) { return share.bytes <= 0; };
    demand.shares.erase(std::remove_if(demand.shares.begin() + 1, demand.shares.end(), idle), demand.shares.end());
  }
}

bool Splitter::uses_busy_arc(std::span<const Demand> demands) const {
  const auto busy = [&](ArcIndex arc) { return loads_[arc] > 0.95 * busiest_ * network_.arc(arc).capacity; };
  for (const Demand& demand : demands) {
    for (const Share& share : demand.shares) {
      if (share.bytes > 0 && std::any_of(share.path.begin(), share.path.end(), busy)) {
        return true;
      }
    }
  }
  return false;
}

void Splitter::balance() {
  constexpr int rounds_per_slope = 8;
  constexpr int slopes = 6;
  const auto spent = [&] { return search_.work() + work_ / 4 > most_search_work; };
  const std::vector<std::span<Demand>> runs = by_source(demands_);
  // Where the work would not last for many whole rounds, it goes to the users of the busiest arcs.
  const bool focused = runs.size() * loads_.size() > most_search_work / rounds_per_slope;
  for (int round = 0; round < rounds_per_slope * slopes && !spent(); ++round) {
    squarings_ = focused ? 3 : 1 + round / rounds_per_slope;
    busiest_ = 0;
    for (ArcIndex arc = 0; arc < loads_.size(); ++arc) {
      busiest_ = std::max(busiest_, loads_[arc] / network_.arc(arc).capacity);
    }
    if (busiest_ <= bound_ * (1 + 1e-6)) {
      break;
    }
    for (ArcIndex arc = 0; arc < loads_.size(); ++arc) {
      prices_[arc] = price(arc, 0);
    }
    for (const std::span<Demand> run : runs) {
      if (!spent() && (!focused || uses_busy_arc(run))) {
        rebalance(run);
      }
    }
    if (round % rounds_per_slope == rounds_per_slope - 1 && !spent() && !focused) {
      appraise(prices_, false);
    }
  }
  work_ = 0;
}

bool Splitter::appraise(const std::vector<double>& prices, bool learn) {
  double paid = 0;
  bool learnt = false;
  for (const std::span<Demand> run : by_source(demands_)) {
    search_.explore(run, prices);
    for (Demand& demand : run) {
      paid += demand.bytes * search_.cost_to(demand.to);
      const std::size_t known = demand.shares.size();
      learnt = (learn && demand.share_of(network_, search_.path_to(demand.to)) == known) || learnt;
    }
  }
  double earned = 0;
  for (ArcIndex arc = 0; arc < prices.size(); ++arc) {
    earned += prices[arc] * network_.arc(arc).capacity;
  }
  bound_ = std::max(bound_, paid / earned);
  return learnt;
}

bool Splitter::is_small() const { return demands_.size() <= 1000 && network_.arcs().size() <= 5000; }

void Splitter::solve() {
  SplitProgram program(network_, demands_, bound_, infinity);
  while (program.solve(work_)) {
    if (program.seconds() <= bound_ * (1 + 1e-7) || !appraise(program.prices(), true) || work_ > most_solver_work) {
      if (program.solve(work_)) {
        program.adopt(work_);
      }
      break;
    }
  }
  work_ = 0;
}

bool Splitter::meet(double deadline) {
  SplitProgram program(network_, demands_, deadline, deadline);
  if (work_ > most_solver_work || !program.solve(work_) || program.seconds() > deadline) {
    return false;
  }
  program.adopt(work_);
  return true;
}

}  // namespace topoplan::transfers
