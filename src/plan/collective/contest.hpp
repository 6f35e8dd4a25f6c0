// Which recipes are worth building for one job within its time limit, and how the results rank at each size.
//
// On a cluster, the plan made for clusters comes first. The farther it is from the limit, the more of the time goes to
// the others. Each size decides afresh, so a plan does not depend on the sizes that were planned before it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/collective/choice.hpp"
#include "plan/congestion/bound.hpp"
#include "plan/congestion/budget.hpp"

namespace topoplan::planner::collectives {

struct Ranking {
  std::vector<Timing> timings;  ///< Fastest first.
  const congestion::Bound* bound = nullptr;
  bool cut_short = false;  ///< More time might have given a better plan.
};

/// The algorithm that was asked for cannot run the job.
class UnsuitedRequest : public Error {
 public:
  using Error::Error;
};

struct Effort {
  bool simulate = true;       ///< Otherwise every time is the formula's.
  double to_beat = infinity;  ///< The expected time of the best plan without side paths, if one is known.
};

/// The time that a search deserves which could save this share of a plan's time.
Duration patience_for(double gap, Duration time_limit);

class Contest {
 public:
  /// Refers to its arguments. The job has at least two ranks. Throws UnsuitedRequest.
  Contest(const Topology& topology, const PlanRequest& request, const Job& job, const Expectation& expectation);
  Contest(const Contest&) = delete;
  Contest& operator=(const Contest&) = delete;

  Ranking rank(Bytes size, Effort effort = {});
  /// The most that one size has taken of the time limit.
  [[nodiscard]] Duration time_spent() const { return congestion::Budget::time_for(most_spent_); }

 private:
  /// What packing could do better than the constructions.
  enum class Gain : std::uint8_t { none, pipeline, load };

  struct Entry {
    Recipe recipe{};
    std::optional<std::shared_ptr<const Candidate>> candidate{};  // Empty until tried, and null if unsuited.
    double too_little = 0;                                        // An allowance that it has overrun.
  };
  /// The building for one size.
  struct Round {
    std::optional<Conditions> conditions{};  // Empty for the round that comes before any size.
    std::vector<Timing> built{};             // By the formula.
    double fastest = infinity;               // At nominal rates, in the pieces that suit those.
    double best_rating = infinity;
    double least_load = infinity;  // Of the busiest link, in seconds per byte.
    double spent = 0;
    bool out_of_time = false;

    void add(const std::shared_ptr<const Candidate>& candidate);
  };

  [[nodiscard]] bool asked_for(const Recipe& recipe) const;
  /// Null if it is unsuited. Throws OutOfTime.
  std::shared_ptr<const Candidate> build(Entry& entry, Candidate::Allowance allowance = {});
  [[nodiscard]] double label_size();
  std::vector<Entry>& regular_entries();
  [[nodiscard]] bool ruled_out(const Recipe& recipe, const Round& round) const;
  void consider(Entry& entry, Round& round, double work_per_route);
  void build_constructions(Round& round);

  /// The time that a plan deserves which takes `ratio` times the limit.
  [[nodiscard]] Duration patience(double ratio, Duration time_limit) const;
  /// It shrinks as the round finds better plans.
  [[nodiscard]] double allowed(const Round& round) const;
  [[nodiscard]] bool finely_cut(const Candidate& candidate) const;
  [[nodiscard]] bool side_paths_could_pay(const Conditions& conditions) const;
  [[nodiscard]] Gain packing_gain(const Timing& best, double least_load, double size) const;
  /// Adds packing to the ranking if that is worth its time. Returns whether a longer limit would let it go further.
  bool try_packing(const Round& round, Conditions conditions, Ranking& ranking);

  const Topology& topology_;
  const PlanRequest& request_;
  const Job& job_;
  const Expectation& expectation_;
  Candidate::Scratch scratch_;
  std::string obstacle_;  // Why the last recipe failed.

  std::vector<Entry> cluster_entries_;
  std::shared_ptr<const Candidate> lead_;  // The first of those that suits.
  std::optional<std::vector<Entry>> regular_entries_;
  std::optional<double> label_size_;
  congestion::Bound bound_;
  double most_spent_ = 0;

  Entry packing_;
  double packing_ratio_ = infinity;  // Of the plan that it has to beat to the limit.
  congestion::Budget packing_budget_;
  double packing_work_ = 0;  // What that held at first.
  congestion::Bound packed_bound_;
};

}  // namespace topoplan::planner::collectives
