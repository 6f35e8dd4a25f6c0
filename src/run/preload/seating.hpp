// What follows from the hosts that a communicator's ranks are on. Communicators that are seated alike share it, and may
// use it from several threads.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <mutex>

#include "run/preload/audit.hpp"
#include "run/preload/rival.hpp"
#include "run/preload/trial.hpp"

namespace topoplan::run::preload {

/// Sizes from one power of two up to the next share a plan.
struct CallClass {
  Collective collective;
  int root;
  Bytes least;

  auto operator<=>(const CallClass&) const = default;
};

/// What the clock has shown of one plan.
struct Standing {
  Trial trial{};
  Audit audit{};
  bool audited = false;  ///< No more calls are timed for the audit.
  bool probed = false;   ///< Or needs no probe before its first call.
  /// A hash of the times that led here, so ranks with the same one have the same standing.
  std::uint64_t history = 0;

  [[nodiscard]] bool is_timed() const { return trial.is_open() || (trial.use_plan() && !audited); }
};

/// The same whenever it is made.
struct ClassPlan {
  Schedule share{};  ///< Empty if it will never run.
  Bytes size{};
  double seconds = 0;       ///< Expected.
  double load_seconds = 0;  ///< The part of that which grows with the size.
  Standing untried{};
  std::string verdict{};
  std::int64_t fingerprint = 0;  ///< 0 if planning failed.

  [[nodiscard]] double predicted(Bytes other) const;
};

class Seating {
 public:
  /// Throws Error if some rank has no route to the next.
  Seating(Placement placement, int rank, bool always);

  [[nodiscard]] const Rival& rival() const { return rival_; }
  /// About what plan_for() takes the first time.
  [[nodiscard]] double planning_seconds() const;
  std::shared_ptr<const ClassPlan> plan_for(const CallClass& kind);

  /// Where the last communicator left off. With threads, that can differ from rank to rank.
  Standing standing(const CallClass& kind);
  void remember(const CallClass& kind, const Standing& standing);

 private:
  struct Known {
    std::shared_ptr<const ClassPlan> plan;
    Standing standing;
  };

  [[nodiscard]] ClassPlan make_plan(const CallClass& kind) const;

  Placement placement_;
  Rival rival_;
  int rank_;
  bool always_;
  std::mutex mutex_;  // Never held across an MPI call.
  std::map<CallClass, Known> known_;
};

}  // namespace topoplan::run::preload
