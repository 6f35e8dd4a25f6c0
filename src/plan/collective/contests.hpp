// Everything that competes for one request.
//
// A search fills every link that it is given. So where scale-up links join all the ranks, one contest runs on those
// alone, and a plan that also takes side paths has to beat its winner.
#pragma once

#include "plan/collective/contest.hpp"

namespace topoplan::planner::collectives {

class Contests {
 public:
  /// Refers to the topology. Throws Error if the request is impossible.
  Contests(const Topology& topology, PlanRequest request);
  Contests(const Contests&) = delete;
  Contests& operator=(const Contests&) = delete;

  /// Over every link, as is a ranking's bound. A candidate's own job may have fewer arcs.
  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const PlanRequest& request() const { return request_; }
  [[nodiscard]] const Expectation& expectation() const { return expectation_; }
  [[nodiscard]] Duration time_spent() const;

  /// If nothing has to move, there is one timing, without a candidate.
  Ranking rank(Bytes size, bool simulate = true);

 private:
  PlanRequest request_;
  Job job_;
  Expectation expectation_;
  std::optional<Contest> whole_;
  std::optional<Job> scale_up_job_;
  std::optional<Contest> scale_up_;
};

Timed timed(const Timing& timing);
/// The first of each algorithm but the best's.
std::vector<Timed> alternatives_to(const Timing& best, const std::vector<Timing>& timings);

}  // namespace topoplan::planner::collectives
