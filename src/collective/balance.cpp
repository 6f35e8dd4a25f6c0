// Minimises the sum of exp(sharpness x utilisation) over the arcs, which tends to their maximum as the sharpness grows.
// Each demand in turn is offered the cheapest tree at the slope's prices, and moves weight to it from its dearer ones.
#include <algorithm>
#include <cmath>

#include "collective/packing.hpp"
#include "topology/interruption.hpp"

namespace topoplan {
namespace {

/// Near enough to exp, and unlike the library's it gives the same bits on every machine.
double exponential(double power) {
  double value = 1 + std::clamp(power, -60.0, 200.0) / 256;
  for (int squaring = 0; squaring < 8; ++squaring) {
    value *= value;
  }
  return value;
}

class Balancer {
 public:
  Balancer(Packing& packing, Budget& budget)
      : packing_(packing), budget_(budget), load_(packing.network().arcs().size()), prices_(load_.size()) {
    for (const Arc& arc : packing.network().arcs()) {
      slowness_.push_back(1 / arc.capacity);
    }
  }

  [[nodiscard]] const std::vector<double>& prices() const { return prices_; }

  [[nodiscard]] double busiest() const {
    double most = 0;
    for (ArcIndex arc = 0; arc < load_.size(); ++arc) {
      most = std::max(most, load_[arc] * slowness_[arc]);
    }
    return most;
  }

  /// Returns the part of the cost that the cheapest columns would have saved, as they were met.
  double sweep(double sharpness, double reference, double toll, bool by_regret = false) {
    sharpness_ = sharpness;
    slope_ = sharpness / reference;
    double worth = 0;
    for (ArcIndex arc = 0; arc < load_.size(); ++arc) {
      prices_[arc] = price(arc, load_[arc]);
      worth += prices_[arc] / slowness_[arc] * reference;
    }
    const double per_edge = toll * worth / packing_.deliveries();
    paid_ = saving_ = 0;
    auto& demands = packing_.demands();
    for (std::size_t number = 0; number < demands.size(); ++number) {
      Demand& demand = demands[number];
      if (!demand.columns.empty() && budget_.exhausted()) {
        break;
      }
      offer(demand, packing_.cheapest(number, prices_, {per_edge / 2, per_edge, absent, by_regret}, budget_));
    }
    return paid_ > 0 ? saving_ / paid_ : 1;
  }

 private:
  struct Change {
    ArcIndex arc;
    double times;
    double price;
  };

  [[nodiscard]] double price(ArcIndex arc, double load) const {
    return exponential(slope_ * load * slowness_[arc] - sharpness_) * slowness_[arc];
  }

  void offer(Demand& demand, Column fresh) {
    allow_interruption();
    auto& columns = demand.columns;
    if (columns.empty()) {
      fresh.weight = demand.amount;
      for (const Use& use : fresh.uses) {
        load_[use.arc] += fresh.weight * use.times;
        prices_[use.arc] = price(use.arc, load_[use.arc]);
      }
    }
    const auto same = [&](const Column& column) { return column.fingerprint == fresh.fingerprint; };
    if (std::none_of(columns.begin(), columns.end(), same)) {
      columns.push_back(std::move(fresh));
    }
    by_cost_.clear();
    for (Column& column : columns) {
      by_cost_.emplace_back(column.cost(prices_), &column);
      budget_.spend(column.uses.size() / 2);
    }
    std::sort(by_cost_.begin(), by_cost_.end());
    for (const auto& [cost, column] : by_cost_) {
      paid_ += cost * column->weight;
      saving_ += (cost - by_cost_.front().first) * column->weight;
    }
    // The dearest gives to the cheapest until that is dearer, and then to the next cheapest.
    for (std::size_t cheap = 0, dear = by_cost_.size() - 1; cheap < dear;) {
      Column& giver = *by_cost_[dear].second;
      shift(giver, *by_cost_[cheap].second);
      cheap += giver.weight > 0 ? 1 : 0;
      --dear;
    }
    std::erase_if(columns, [](const Column& column) { return column.weight == 0; });
  }

  void find_changes(const Column& from, const Column& to) {
    changes_.clear();
    auto less = from.uses.begin();
    auto more = to.uses.begin();
    while (less != from.uses.end() || more != to.uses.end()) {
      const ArcIndex arc =
          std::min(less != from.uses.end() ? less->arc : absent, more != to.uses.end() ? more->arc : absent);
      double times = 0;
      times -= less != from.uses.end() && less->arc == arc ? (less++)->times : 0;
      times += more != to.uses.end() && more->arc == arc ? (more++)->times : 0;
      if (times != 0) {
        changes_.push_back({arc, times, 0});
      }
    }
    budget_.spend(from.uses.size() + to.uses.size());
  }

  /// A Newton step, halved while it overshoots.
  void shift(Column& from, Column& to) {
    find_changes(from, to);
    double gain = 0;
    double curvature = 0;
    for (const Change& change : changes_) {
      gain -= change.times * prices_[change.arc];
      curvature += change.times * change.times * prices_[change.arc] * slope_ * slowness_[change.arc];
    }
    if (gain <= 0 || from.weight == 0) {
      return;
    }
    // Emptying a column is worth a little overshoot: it is one tree fewer.
    double amount = 1.5 * gain / curvature >= from.weight ? from.weight : gain / curvature;
    for (;; amount /= 2) {
      double gain_after = 0;
      for (Change& change : changes_) {
        change.price = price(change.arc, load_[change.arc] + amount * change.times);
        gain_after -= change.times * change.price;
      }
      budget_.spend(2 * changes_.size());
      if (gain_after >= -0.7 * gain || amount < 1e-12) {
        break;
      }
    }
    for (const Change& change : changes_) {
      load_[change.arc] += amount * change.times;
      prices_[change.arc] = change.price;
    }
    from.weight -= amount;
    to.weight += amount;
  }

  Packing& packing_;
  Budget& budget_;
  std::vector<double> slowness_;
  std::vector<double> load_;
  std::vector<double> prices_;
  double sharpness_ = 0;
  double slope_ = 0;
  double paid_ = 0;
  double saving_ = 0;
  std::vector<std::pair<double, Column*>> by_cost_;
  std::vector<Change> changes_;
};

}  // namespace

void balance(Packing& packing, double tolerance, Bound& bound, Budget& budget) {
  constexpr int levels = 9;
  constexpr int sweeps_per_level = 24;
  const bool directed = packing.goal() == Goal::from_root || packing.goal() == Goal::from_every_rank;
  Balancer balancer(packing, budget);
  double sharpness = 6;
  double toll = 0.1;
  balancer.sweep(sharpness / 2, bound.seconds_per_byte, toll);
  double busiest = balancer.busiest();
  const auto done = [&] { return busiest <= bound.seconds_per_byte * (1 + tolerance) || budget.exhausted(); };
  for (int level = 0; level < levels && !done(); ++level, sharpness *= 2, toll *= 0.6) {
    double unsettled = 1;
    // There is no point in settling much further than this sharpness can tell arcs apart.
    const double settled = 0.3 / sharpness;
    for (int sweep = 0; sweep < sweeps_per_level && unsettled > settled && !done(); ++sweep) {
      unsettled = balancer.sweep(sharpness, busiest, toll);
      if (directed && level > 0 && unsettled <= settled) {
        unsettled = balancer.sweep(sharpness, busiest, toll, true);
      }
      busiest = balancer.busiest();
      budget.report(bound.seconds_per_byte / busiest);
    }
    packing.certify(balancer.prices(), bound, budget);
  }
}

}  // namespace topoplan
