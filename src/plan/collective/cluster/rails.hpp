// How islands divide their traffic among their ports, and which port of one island talks to which of another.
#pragma once

#include <span>
#include <vector>

#include "plan/collective/cluster/cluster.hpp"

namespace topoplan::planner::collectives::cluster {

/// What a cohort's members send or receive, whichever is more, in shares of the collective's size.
struct CohortDemand {
  double busiest = 0;     ///< Of one member.
  double beyond_pod = 0;  ///< Of all together, to or from other pods.
};

/// A share of the traffic between two islands, from a port of one to a port of the other.
struct Match {
  std::uint32_t out;
  std::uint32_t in;
  double share;
};

class Rails {
 public:
  /// Ports take shares in proportion to their capacities, but less where their leaf's uplinks would be the bottleneck.
  Rails(const Cluster& cluster, const std::vector<CohortDemand>& demands);

  /// By port. They add up to 1.
  [[nodiscard]] const std::vector<double>& shares(std::uint32_t cohort) const { return shares_[cohort]; }
  /// The seconds per byte that the ports and the pods' uplinks need at least for the demands.
  [[nodiscard]] double target() const { return target_; }

  /// The ports of two cohorts in pairs, with shares that add up to 1.
  class Matching {
   public:
    /// Pairs ports on one leaf first, and what is left over through ever higher switches. Throws Unsuited.
    void pair(const Rails& rails, std::uint32_t from, std::uint32_t to);

    [[nodiscard]] const std::vector<Match>& matches() const { return matches_; }
    /// Whether every port has its usual share. It has not where one cohort lacks a rail that no spine joins to another.
    [[nodiscard]] bool complete() const { return complete_; }

   private:
    double pair_within(const SwitchLevel& level, const Cohort& from, const Cohort& to);

    std::vector<Match> matches_;
    bool complete_ = true;
    std::vector<double> out_left_;
    std::vector<double> in_left_;
  };

 private:
  void divide(std::uint32_t cohort, double demand, const std::vector<double>& leaf_weights);

  const Cluster& cluster_;
  std::vector<std::vector<double>> shares_;
  double target_ = 0;
};

}  // namespace topoplan::planner::collectives::cluster
