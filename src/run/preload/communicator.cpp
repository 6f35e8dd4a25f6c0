#include "run/preload/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "base/random.hpp"
#include "run/mpi/mpi_check.hpp"
#include "run/preload/environment.hpp"
#include "run/preload/resize.hpp"
#include "run/preload/traffic.hpp"

namespace topoplan::run::preload {
namespace {

/// A call must take this many times as long as the vote before it, so that links and not processors set its pace.
constexpr double least_votes_per_call = 100;
/// Past this, further roots are left to MPI. Evicting instead would plan anew at every call of a long cycle.
constexpr std::size_t most_choices = 256;
/// Each holds scratch memory.
constexpr std::size_t most_executors = 8;

/// Collective. Whether all ranks have the same `value`, and it is not 0.
bool unanimous(std::int64_t value, MPI_Comm comm) {
  std::array<std::int64_t, 2> least{value, -value};
  mpi::check_mpi(PMPI_Allreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT64_T, MPI_MIN, comm));
  return least[0] != 0 && least[0] == -least[1];
}

/// A call like the program's, on zeros of its own.
class StandInCall {
 public:
  /// Each rank's count is cut to one part in `parts`, in whole elements of the widest kind.
  StandInCall(const Call& model, int ranks, std::uint64_t parts) : call_(model) {
    const std::uint64_t bytes =
        std::max(bytes_of(model.count, model.type) / parts / widest_element, std::uint64_t{1}) * widest_element;
    // Only a reduction has the same datatype on every rank.
    call_.type = call_.send_type = reduces(model.collective) ? model.type : MPI_INT64_T;
    call_.count = call_.send_count = static_cast<int>(bytes / bytes_of(1, call_.type));
    const std::uint64_t whole = bytes * (has_shards(model.collective) ? ranks : 1);
    input_.resize(whole);
    output_.resize(whole);
    call_.send = input_.data();
    call_.receive = output_.data();
  }

  [[nodiscard]] const Call& call() const { return call_; }

 private:
  Call call_;
  std::vector<std::byte> input_;
  std::vector<std::byte> output_;
};

}  // namespace

Communicator::Communicator(const World& world, MPI_Comm comm) : comm_(comm), always_(world.always()) {
  int inter = 0;
  mpi::check_mpi(PMPI_Comm_test_inter(comm, &inter));
  mpi::check_mpi(PMPI_Comm_rank(comm, &rank_));
  mpi::check_mpi(PMPI_Comm_size(comm, &ranks_));
  const auto hosts = inter == 0 && ranks_ > 1 ? world.hosts_of(comm) : std::nullopt;
  if (!hosts || (on_one_host(*hosts) && !always_)) {
    return;
  }
  try {
    seating_ = world.seating(*hosts, rank_);
  } catch (const Error& error) {  // Every rank meets the same one, and World::join has warned of it.
    if (rank_ == 0 && is_verbose()) {
      explain(fmt::format("a communicator of {} ranks is left to MPI: {}", ranks_, error.what()));
    }
  }
}

Communicator::~Communicator() {
  if (private_ != MPI_COMM_NULL) {
    PMPI_Comm_free(&private_);
  }
}

int Communicator::run(const Call& call) {
  if (!seating_ || call.root >= ranks_) {
    return run_by_mpi(call);
  }
  const Bytes size = size_of(call);
  const CallClass kind{call.collective, call.root, Bytes(std::bit_floor(size.count()))};
  if (!worth_asking(kind)) {
    return run_by_mpi(call);
  }
  const std::optional<Arithmetic> arithmetic = examine(call, rank_);
  if (!unanimous(arithmetic ? 1 : 0, comm_) || !arithmetic) {
    tell(kind, "left to MPI for one call: some rank's datatype, operation or memory is not supported");
    return run_by_mpi(call);
  }
  if (!choices_.contains(kind)) {
    choices_.emplace(kind, choose(kind));
  }
  Choice& choice = choices_.at(kind);
  if (choice.standing.trial.use_plan() && !choice.standing.probed) {
    probe_ahead(kind, choice, call);
  }
  Executor* executor = choice.standing.trial.use_plan() ? &executor_for(*choice.plan, size) : nullptr;
  const double start = PMPI_Wtime();
  int status = MPI_SUCCESS;
  if (executor != nullptr) {
    executor->run(call.send, call.receive, arithmetic->type, arithmetic->reduction);
    if (rank_ == 0 && is_verbose()) {
      explain(fmt::format("ran {} of {} bytes on {} ranks", to_string(call.collective), size.count(), ranks_));
    }
  } else {
    status = run_by_mpi(call);
  }
  if (choice.standing.is_timed()) {
    record(kind, choice, call, start);
  }
  return status;
}

Bytes Communicator::size_of(const Call& call) const {
  return Bytes(bytes_of(call.count, call.type) * (has_shards(call.collective) ? ranks_ : 1));
}

bool Communicator::worth_asking(const CallClass& kind) {
  if (const auto known = choices_.find(kind); known != choices_.end()) {
    const Trial& trial = known->second.standing.trial;
    return trial.use_plan() || trial.is_open();
  }
  if (kind.root != 0 && choices_.size() >= most_choices) {
    return false;
  }
  const double seconds = seating_->rival().rough_seconds(kind.collective, kind.least);
  if (always_ || seconds < least_votes_per_call * seating_->rival().vote_seconds()) {
    return always_;
  }
  // Planning waits until the class has cost as much. That goes by the topology, so it is at the same call in every run.
  return (unplanned_seconds_[kind] += seconds) >= seating_->planning_seconds();
}

Communicator::Choice Communicator::choose(const CallClass& kind) {
  const std::shared_ptr<const ClassPlan> plan = seating_->plan_for(kind);
  if (!unanimous(plan->fingerprint, comm_)) {
    tell(kind, plan->fingerprint == 0 ? plan->verdict : "left to MPI: not every rank could make the same plan");
    return {};
  }
  const Standing inherited = seating_->standing(kind);
  if (plan->share.ranks.empty() || !unanimous(static_cast<std::int64_t>(inherited.history / 2), comm_)) {
    tell(kind, plan->verdict);
    return {plan, plan->untried};
  }
  tell(kind, "decided as on an earlier communicator of the same hosts");
  return {plan, inherited};
}

MPI_Comm Communicator::private_comm() {
  if (private_ == MPI_COMM_NULL) {
    // MPI_Comm_dup would run the copy callbacks of the program's attributes.
    mpi::check_mpi(PMPI_Comm_split(comm_, 0, rank_, &private_));
    mpi::check_mpi(PMPI_Comm_set_errhandler(private_, MPI_ERRORS_RETURN));
  }
  return private_;
}

Executor& Communicator::executor_for(const ClassPlan& plan, Bytes size) {
  const auto found = std::find_if(prepared_.begin(), prepared_.end(), [&](const Prepared& prepared) {
    return prepared.plan == &plan && prepared.size == size;
  });
  if (found != prepared_.end()) {
    return found->executor;
  }
  if (prepared_.size() == most_executors) {
    prepared_.pop_back();
  }
  prepared_.push_front({&plan, size, Executor(resized(plan.share, size), private_comm())});
  return prepared_.front().executor;
}

double Communicator::longest_since(double start, Standing& standing) const {
  double seconds = PMPI_Wtime() - start;
  mpi::check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, comm_));
  standing.history = scramble(standing.history + std::bit_cast<std::uint64_t>(seconds));
  return seconds;
}

void Communicator::probe_ahead(const CallClass& kind, Choice& choice, const Call& call) {
  constexpr std::uint64_t parts = 8;
  constexpr double least_seconds = 0.02;  // Anything shorter times the processors.
  choice.standing.probed = true;
  if (choice.plan->load_seconds >= least_seconds * parts) {
    probe(kind, choice, StandInCall(call, ranks_, parts).call());
    seating_->remember(kind, choice.standing);
  }
}

void Communicator::probe(const CallClass& kind, Choice& choice, const Call& call) {
  const double predicted = choice.plan->predicted(size_of(call));
  MPI_Comm comm = private_comm();
  Traffic traffic(resized(choice.plan->share, size_of(call)), rank_);
  mpi::check_mpi(PMPI_Barrier(comm_));
  Audit audit;
  while (audit.finding() == Audit::Finding::open && audit.is_slow()) {
    const double start = PMPI_Wtime();
    traffic.run(comm);
    audit.record(longest_since(start, choice.standing), predicted);
  }
  if (audit.finding() == Audit::Finding::contradiction) {
    challenge(kind, choice, call, audit);
  }
}

void Communicator::record(const CallClass& kind, Choice& choice, const Call& call, double start) {
  Standing& standing = choice.standing;
  const double seconds = longest_since(start, standing);
  const Bytes size = size_of(call);
  if (standing.trial.is_open()) {
    standing.trial.record(seconds / static_cast<double>(size.count()));
    if (!standing.trial.is_open()) {
      tell(kind, standing.trial.use_plan() ? "runs topoplan's plan, which measured faster than MPI"
                                           : "left to MPI: timing showed too little to gain");
    }
  } else {
    standing.audit.record(seconds, choice.plan->predicted(size));
    standing.audited = standing.audit.finding() != Audit::Finding::open;
    if (standing.audit.finding() == Audit::Finding::contradiction) {
      // Busy processors can make a plan slow, but never quick.
      const StandInCall copy(call, ranks_, 1);
      standing.audit.is_slow() ? probe(kind, choice, copy.call())
                               : challenge(kind, choice, copy.call(), standing.audit);
    }
  }
  seating_->remember(kind, standing);
}

void Communicator::challenge(const CallClass& kind, Choice& choice, const Call& call, const Audit& audit) {
  const double predicted = choice.plan->predicted(size_of(call));
  const double by_plan = audit.best_ratio() * predicted;
  const auto time_mpi = [&] {
    mpi::check_mpi(PMPI_Barrier(comm_));
    const double start = PMPI_Wtime();
    mpi::check_mpi(run_by_mpi(call));
    return longest_since(start, choice.standing);
  };
  double by_mpi = time_mpi();
  if (by_mpi * expected_gain >= by_plan && by_mpi < suspect_slowness * by_plan) {  // It may have opened connections.
    by_mpi = std::min(by_mpi, time_mpi());
  }
  const bool lost = by_mpi * expected_gain < by_plan;
  choice.standing.audited = true;
  if (lost) {
    choice.standing.trial = Trial::decided(false);
  }
  tell(kind, fmt::format("{}: the measured times do not fit the topology; for {} the plan took {}, against {} "
                         "predicted, and MPI took {}",
                         lost ? "left to MPI" : "keeps topoplan's plan", to_string(size_of(call)),
                         to_string(Duration(by_plan)), to_string(Duration(predicted)), to_string(Duration(by_mpi))));
}

void Communicator::tell(const CallClass& kind, std::string_view what) const {
  if (rank_ == 0 && is_verbose()) {
    explain(fmt::format("{} of {} and up on {} ranks{}: {}", to_string(kind.collective), to_string(kind.least), ranks_,
                        is_rooted(kind.collective) ? fmt::format(", root {}", kind.root) : "", what));
  }
}

}  // namespace topoplan::run::preload
