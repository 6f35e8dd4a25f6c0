// One algorithm for one collective on one fabric: a gather, a spread, or one after the other.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "plan/collective/job.hpp"
#include "plan/collective/pattern.hpp"

namespace topoplan::planner::collectives {

/// How a recipe's depth compares with that of other plans on the same fabric.
enum class Depth : std::uint8_t { least, ordinary, greatest };

struct Recipe {
  std::string algorithm;
  /// May throw Unsuited.
  std::function<std::shared_ptr<const Pattern>(const Wiring&)> build;
  std::string description{};  ///< If empty, the pattern's own.
  /// The pattern does its own reducing, so nothing is gathered first.
  bool self_contained = false;
  /// It uses only links that run both ways, so one pattern serves to spread and, over the twins of its arcs, to gather.
  bool two_way = false;
  /// It is the result of a search: many unlike trees.
  bool searched = false;
  /// It is never unsuited and is quick to build, so it makes the one plan that is owed whatever the time limit.
  bool suits_every_fabric = false;
  /// It is seldom good, so it is built only if the others are unsuited or poor.
  bool last_resort = false;
  Depth depth = Depth::ordinary;
  /// It sends this share of the data over a single link of every cut. On a large fabric that can rule it out unbuilt.
  double undivided = 0;
  /// What building takes, in the units of Budget, besides a pass over the links and the routes that it loads.
  double work = 0;
};

/// What a candidate asks of a runtime, for one byte in one piece.
struct Usage {
  // The seconds of the busiest link of each layer.
  double scale_up = 0;
  double host = 0;
  double network = 0;
  std::uint32_t network_stages = 0;  ///< On the longest chain.
  double network_messages = 0;       ///< The most that leave an island by one link.
  bool in_switch = false;
  bool side_path = false;

  void include(Layer layer, double seconds);
};

class Candidate {
 public:
  struct Scratch {
    LinkLoads outward;
    LinkLoads inward;
  };

  /// In the units of Budget.
  struct Allowance {
    double work = infinity;
    double per_route = 0;  ///< What it costs to find one.
  };

  /// Throws Unsuited, or OutOfTime if work() would pass the allowance.
  Candidate(Job job, const Recipe& recipe, Scratch& scratch, Allowance allowance);

  [[nodiscard]] const Job& job() const { return job_; }
  [[nodiscard]] const std::string& algorithm() const { return algorithm_; }
  [[nodiscard]] bool searched() const { return searched_; }
  [[nodiscard]] Depth relative_depth() const { return relative_depth_; }
  /// What it took to build, in the units of Budget.
  [[nodiscard]] double work() const { return work_; }
  [[nodiscard]] const std::string& description() const { return description_; }
  /// The longest chain of steps that a byte goes through.
  [[nodiscard]] std::uint32_t depth() const { return gather_stages_ + spread_stages_; }
  [[nodiscard]] double steps(std::uint32_t pieces) const;
  [[nodiscard]] std::uint32_t most_pieces() const;

  /// The busiest link.
  [[nodiscard]] const BusiestArc& busiest() const { return busiest_; }
  [[nodiscard]] const Usage& usage() const { return usage_; }
  /// The sum of the stages' latencies.
  [[nodiscard]] double latency() const;
  /// How long one piece takes from start to end if every stage waits for all of the one before, less the latencies.
  [[nodiscard]] double passage(double size, double pieces, double message_cost) const;
  /// The part of that in which switches wait for the whole of a message before they pass it on.
  [[nodiscard]] double forwarding(double size, double pieces) const;

  /// By arc, the share of the size that it carries.
  [[nodiscard]] std::vector<double> loads() const;
  /// Unless `focus` is empty, only the steps that start or end at the nodes that it marks.
  [[nodiscard]] Schedule unroll(Bytes size, std::uint32_t pieces, std::vector<bool> focus = {}) const;

 private:
  /// Returns how many they are.
  std::uint32_t add_stages(const LinkLoads& loads);
  void add_load(const Arc& arc, const ArcLoad& traffic);

  Job job_;
  std::string algorithm_;
  std::string description_;
  bool searched_;
  Depth relative_depth_;
  double work_;
  bool one_network_;  // Whether the gather runs over the twins of the outward arcs.
  std::shared_ptr<const Pattern> gather_;
  std::shared_ptr<const Pattern> spread_;
  std::uint32_t gather_stages_ = 0;
  std::uint32_t spread_stages_ = 0;
  std::vector<double> loads_;
  BusiestArc busiest_;
  Usage usage_;
  std::vector<Stage> stages_;
};

}  // namespace topoplan::planner::collectives
