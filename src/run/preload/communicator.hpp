// The plans and decisions of one communicator.
//
// Whatever chooses a path depends only on what MPI requires to be equal on all ranks, or on a vote. Nothing is locked,
// because MPI forbids two collectives at once on one communicator.
#pragma once

#include <deque>
#include <map>

#include "run/preload/call.hpp"
#include "run/preload/world.hpp"
#include "topoplan/execute_mpi.hpp"

namespace topoplan::run::preload {

class Communicator {
 public:
  Communicator(const World& world, MPI_Comm comm);
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;
  ~Communicator();

  /// Returns an MPI error code, or throws if a plan fails while it runs.
  int run(const Call& call);

 private:
  struct Choice {
    std::shared_ptr<const ClassPlan> plan{};
    Standing standing{};
  };
  struct Prepared {
    const ClassPlan* plan;
    Bytes size;
    Executor executor;
  };

  bool worth_asking(const CallClass& kind);
  [[nodiscard]] Bytes size_of(const Call& call) const;
  Executor& executor_for(const ClassPlan& plan, Bytes size);
  void tell(const CallClass& kind, std::string_view what) const;

  // These are collective.
  Choice choose(const CallClass& kind);
  MPI_Comm private_comm();
  /// Probes with a small part of a long call, before the program's time is staked on the plan.
  void probe_ahead(const CallClass& kind, Choice& choice, const Call& call);
  /// Times the plan's traffic for a call on scratch data, and challenges the plan if the links are too slow.
  void probe(const CallClass& kind, Choice& choice, const Call& call);
  void record(const CallClass& kind, Choice& choice, const Call& call, double start);
  /// Times MPI on scratch data, and leaves the class to it if it is plainly faster than the plan was in `audit`.
  void challenge(const CallClass& kind, Choice& choice, const Call& call, const Audit& audit);
  /// The longest that any rank took since `start`.
  double longest_since(double start, Standing& standing) const;

  MPI_Comm comm_;
  MPI_Comm private_ = MPI_COMM_NULL;  // Carries the plans' messages, apart from the program's.
  bool always_;
  int rank_ = 0;
  int ranks_ = 0;
  std::shared_ptr<Seating> seating_;  // None if all calls are MPI's.
  std::map<CallClass, double> unplanned_seconds_;
  std::map<CallClass, Choice> choices_;
  std::deque<Prepared> prepared_;
};

}  // namespace topoplan::run::preload
