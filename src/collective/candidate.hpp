// One algorithm for one collective on one fabric: a gather, a spread, or one after the other.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "collective/fabric.hpp"
#include "collective/pattern.hpp"
#include "topology/torus_shape.hpp"

namespace topoplan {

/// What is to be planned, at any size.
struct Job {
  std::shared_ptr<const Fabric> fabric;
  Collective collective = Collective::allreduce;
  Rank root = 0;
  std::shared_ptr<const TorusLayout> torus{};  ///< If the ranks form a uniform one.

  [[nodiscard]] Rank ranks() const { return fabric->network().rank_count(); }
  [[nodiscard]] bool rooted() const { return collective == Collective::broadcast || collective == Collective::reduce; }
  [[nodiscard]] bool gathers() const {
    return collective == Collective::allreduce || collective == Collective::reducescatter ||
           collective == Collective::reduce;
  }
  [[nodiscard]] bool spreads() const { return !gathers() || collective == Collective::allreduce; }
};

struct Recipe {
  std::string algorithm;
  /// May throw Unsuited.
  std::function<std::shared_ptr<const Pattern>(const Wiring&)> build;
  std::string description{};  ///< If empty, the pattern's own.
  /// The pattern does its own reducing, so nothing is gathered first.
  bool self_contained = false;
  /// It sends this share of the data over a single link of every cut. On a large fabric that can rule it out unbuilt.
  double undivided = 0;
};

class Candidate {
 public:
  struct Scratch {
    LinkLoads outward;
    LinkLoads inward;
  };

  /// Throws Unsuited.
  Candidate(Job job, const Recipe& recipe, Scratch& scratch);

  [[nodiscard]] const std::string& algorithm() const { return algorithm_; }
  [[nodiscard]] const std::string& description() const { return description_; }
  /// The longest chain of steps that a byte goes through.
  [[nodiscard]] std::uint32_t depth() const { return gather_stages_ + spread_stages_; }
  [[nodiscard]] double steps(std::uint32_t pieces) const;
  [[nodiscard]] std::uint32_t most_pieces() const;

  /// The busiest link.
  [[nodiscard]] const BusiestLink& busiest() const { return busiest_; }
  /// The sum of the stages' latencies.
  [[nodiscard]] double latency() const;
  /// How long one piece takes from start to end if every stage waits for all of the one before, less the latencies.
  [[nodiscard]] double passage(double size, double pieces, double message_cost) const;

  /// With a `focus`, only the steps that start or end at that node.
  [[nodiscard]] Schedule unroll(Bytes size, std::uint32_t pieces, NodeIndex focus = absent) const;

 private:
  Job job_;
  std::string algorithm_;
  std::string description_;
  std::shared_ptr<const Pattern> gather_;
  std::shared_ptr<const Pattern> spread_;
  std::uint32_t gather_stages_ = 0;
  std::uint32_t spread_stages_ = 0;
  BusiestLink busiest_;
  std::vector<Stage> stages_;
};

}  // namespace topoplan
