// Block-coordinate descent on the potential: the sum over the arcs of exp(sharpness x utilisation), which tends to
// their maximum as the sharpness grows. Its gradient is the prices. Each commodity in turn is offered its cheapest
// column, and moves weight to it from its dearer ones.
#include <algorithm>

#include "base/interruption.hpp"
#include "plan/congestion/solver.hpp"
#include "plan/congestion/thresholds.hpp"

namespace topoplan::planner::congestion {
namespace {

/// Near enough to exp, and unlike the library's it gives the same bits on every machine.
double exponential(double power) {
  double value = 1 + std::clamp(power, -60.0, 200.0) / 256;
  for (int squaring = 0; squaring < 8; ++squaring) {
    value *= value;
  }
  return value;
}

class Descent {
 public:
  Descent(CongestionProblem& problem, const SolverOptions& options, Budget& budget)
      : problem_(problem),
        options_(options),
        budget_(budget),
        load_(problem.loads()),
        prices_(load_.size()),
        times_(load_.size()),
        toll_(options.toll) {
    for (const Arc& arc : problem.network().arcs()) {
      slowness_.push_back(1 / arc.capacity);
    }
  }

  void run() {
    const auto& commodities = problem_.commodities();
    const auto any = [&](auto test) { return std::any_of(commodities.begin(), commodities.end(), test); };
    const bool directed = any([](const Commodity& c) { return !c.is_path() && !c.there_and_back; });
    if (any([](const Commodity& c) { return c.columns.empty(); })) {
      congestion_ = problem_.bound().seconds_per_byte;
      sweep(options_.sharpness / 2, false);
    }
    routed_ = true;
    congestion_ = problem_.congestion(load_);
    budget_.spend(thresholds::setup_work_per_arc * load_.size());
    double searches = 0;
    for (std::size_t first = 0; first < commodities.size(); first = problem_.batch_end(first)) {
      ++searches;
    }
    focused_ = options_.focused ||
               !budget_.covers(thresholds::unfocused_work_per_arc * searches * static_cast<double>(load_.size()));
    double sharpness = options_.sharpness;
    std::array<double, 2> earlier{infinity, infinity};  // The congestion after the last two phases.
    for (int phase = 0; phase < options_.phases && !done(); ++phase, sharpness *= 2) {
      settle(sharpness, directed && phase > 0);
      if (!focused_) {
        problem_.raise_bound(prices_, thresholds::bottleneck_cutoff, budget_);
      }
      if (phase >= thresholds::least_phases && earlier[0] < congestion_ * (1 + options_.tolerance / 2)) {
        break;
      }
      earlier = {earlier[1], congestion_};
      toll_ *= thresholds::toll_decay;
    }
  }

 private:
  struct Change {
    ArcIndex arc;
    double times;
    double price;
  };

  [[nodiscard]] bool done() const {
    return budget_.exhausted() ||
           congestion_ <= std::max(options_.target, problem_.bound().seconds_per_byte * (1 + options_.tolerance));
  }

  [[nodiscard]] double price(ArcIndex arc, double load) const {
    return exponential(slope_ * load * slowness_[arc] - sharpness_) * slowness_[arc];
  }

  /// Sweeps until that saves little, or the phase has had its share of the budget.
  void settle(double sharpness, bool try_regret) {
    const double settled = std::max(thresholds::settled_saving / sharpness, options_.least_saving);
    const double reserve = budget_.left() * (1 - thresholds::phase_share);
    double saving = 1;
    for (int sweeps = 0;
         sweeps < thresholds::sweeps_per_phase && saving > settled && !done() && budget_.covers(reserve); ++sweeps) {
      const double before = congestion_;
      saving = sweep(sharpness, false);
      if (try_regret && saving <= settled && !done()) {
        saving = sweep(sharpness, true);
      }
      // A focused sweep sees only a few commodities, so their saving says nothing of the next busiest.
      saving = focused_ && congestion_ < before * (1 - options_.tolerance) ? 1 : saving;
      budget_.report(problem_.bound().seconds_per_byte / congestion_);
    }
  }

  bool worth_a_search(std::span<const Commodity> batch) {
    bool busy = !focused_ || budget_.exhausted();
    for (const Commodity& commodity : batch) {
      if (commodity.columns.empty() && !commodity.pooled) {
        return true;
      }
      busy = busy || commodity.columns.empty();
      for (auto column = commodity.columns.begin(); !busy && column != commodity.columns.end(); ++column) {
        budget_.spend(column->tree.arcs().size());
        problem_.for_each_arc(commodity, *column, [&](ArcIndex arc) {
          busy = busy || load_[arc] * slowness_[arc] > thresholds::busy_share * congestion_;
        });
      }
    }
    return busy && !budget_.exhausted();
  }

  /// Returns the part of the cost that the cheapest columns would have saved, as they were met.
  double sweep(double sharpness, bool by_regret) {
    sharpness_ = sharpness;
    slope_ = sharpness / congestion_;
    double earned = 0;
    double paid = 0;
    for (ArcIndex arc = 0; arc < load_.size(); ++arc) {
      prices_[arc] = price(arc, load_[arc]);
      earned += prices_[arc] / slowness_[arc] * congestion_;
      paid += prices_[arc] * load_[arc];
    }
    budget_.spend(2 * load_.size());
    // Until there are routes, the arcs are taken to be full.
    const double mean_price = (routed_ ? paid : earned) / problem_.deliveries();
    const double per_edge = toll_ * mean_price;
    const bool limited = options_.tallest != absent;
    const CheapTrees::Tolls tolls{per_edge / 2, per_edge, options_.tallest, by_regret, limited};
    paid_ = saving_ = 0;
    auto& commodities = problem_.commodities();
    for (std::size_t first = 0, end = 0; first < commodities.size(); first = end) {
      end = problem_.batch_end(first);
      if (!worth_a_search(std::span(commodities).subspan(first, end - first))) {
        continue;
      }
      for (std::size_t number = first; number < end; ++number) {
        offer(number, tolls, mean_price);
      }
    }
    congestion_ = problem_.congestion(load_);
    return paid_ > 0 ? saving_ / paid_ : 1;
  }

  void offer(std::size_t number, CheapTrees::Tolls tolls, double mean_price) {
    allow_interruption();
    Commodity& commodity = problem_.commodities()[number];
    Column fresh = problem_.cheapest(number, prices_, tolls, budget_);
    // A tree that would grow too tall is tried again with ever dearer levels.
    for (const double toll : thresholds::level_tolls) {
      if (fresh.tree.edge_count() == 0 && tolls.tallest != absent) {
        tolls.per_level = toll * mean_price;
        fresh = problem_.cheapest(number, prices_, tolls, budget_);
      }
    }
    if (!commodity.columns.empty()) {
      commodity.learn(std::move(fresh));
      equalise(commodity);
      return;
    }
    if (fresh.tree.edge_count() == 0) {
      fresh = problem_.cheapest(number, prices_, {tolls.per_hop, tolls.per_level}, budget_);
    }
    fresh.weight = commodity.amount;
    problem_.for_each_arc(commodity, fresh,
                          [&](ArcIndex arc) { prices_[arc] = price(arc, load_[arc] += fresh.weight); });
    commodity.columns.push_back(std::move(fresh));
  }

  void equalise(Commodity& commodity) {
    by_cost_.clear();
    for (Column& column : commodity.columns) {
      by_cost_.emplace_back(problem_.cost(commodity, column, prices_), &column);
      budget_.spend(column.tree.arcs().size() / 2);
    }
    std::sort(by_cost_.begin(), by_cost_.end());
    for (const auto& [cost, column] : by_cost_) {
      paid_ += cost * column->weight;
      saving_ += (cost - by_cost_.front().first) * column->weight;
    }
    // The dearest gives to the cheapest until that is dearer, and then to the next cheapest.
    for (std::size_t cheap = 0, dear = by_cost_.size() - 1; cheap < dear; --dear) {
      Column& giver = *by_cost_[dear].second;
      find_changes(commodity, giver, *by_cost_[cheap].second);
      const double moved = shift(giver.weight);
      giver.weight -= moved;
      by_cost_[cheap].second->weight += moved;
      cheap += giver.weight > 0 ? 1 : 0;
    }
    std::erase_if(commodity.columns, [](const Column& column) { return column.weight == 0; });
  }

  void find_changes(const Commodity& commodity, const Column& from, const Column& to) {
    changes_.clear();
    problem_.for_each_arc(commodity, from, [&](ArcIndex arc) { --times_[arc]; });
    problem_.for_each_arc(commodity, to, [&](ArcIndex arc) { ++times_[arc]; });
    for (const Column* column : {&from, &to}) {
      problem_.for_each_arc(commodity, *column, [&](ArcIndex arc) {
        if (times_[arc] != 0) {
          changes_.push_back({arc, static_cast<double>(std::exchange(times_[arc], 0)), 0});
        }
      });
      budget_.spend(column->tree.arcs().size());
    }
  }

  /// Makes the changes by a Newton step of up to `most`, halved while it overshoots. Returns the step.
  double shift(double most) {
    double gain = 0;
    double curvature = 0;
    for (const Change& change : changes_) {
      gain -= change.times * prices_[change.arc];
      curvature += change.times * change.times * prices_[change.arc] * slope_ * slowness_[change.arc];
    }
    if (gain <= 0 || most == 0) {
      return 0;
    }
    double step = thresholds::emptying_overshoot * gain / curvature >= most ? most : gain / curvature;
    for (;; step /= 2) {
      double gain_after = 0;
      for (Change& change : changes_) {
        change.price = price(change.arc, load_[change.arc] + step * change.times);
        gain_after -= change.times * change.price;
      }
      budget_.spend(2 * changes_.size());
      if (gain_after >= -thresholds::most_overshoot * gain || step < most * 1e-12) {
        break;
      }
    }
    for (const Change& change : changes_) {
      load_[change.arc] += step * change.times;
      prices_[change.arc] = change.price;
    }
    return step;
  }

  CongestionProblem& problem_;
  const SolverOptions& options_;
  Budget& budget_;
  std::vector<double> slowness_;
  std::vector<double> load_;
  std::vector<double> prices_;
  std::vector<int> times_;  // Zero between uses.
  bool routed_ = false;
  bool focused_ = false;  // On the users of the busiest arcs.
  double congestion_ = 0;
  double toll_;
  double sharpness_ = 0;
  double slope_ = 0;
  double paid_ = 0;
  double saving_ = 0;
  std::vector<std::pair<double, Column*>> by_cost_;
  std::vector<Change> changes_;
};

}  // namespace

void descend(CongestionProblem& problem, const SolverOptions& options, Budget& budget) {
  Descent(problem, options, budget).run();
}

}  // namespace topoplan::planner::congestion
