#include "preload/communicator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

#include "collective/layout.hpp"
#include "execute/mpi_check.hpp"
#include "preload/environment.hpp"
#include "preload/resize.hpp"
#include "topoplan/plan.hpp"

namespace topoplan::preload {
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
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, least.data(), least.size(), MPI_INT64_T, MPI_MIN, comm));
  return least[0] != 0 && least[0] == -least[1];
}

}  // namespace

Communicator::Communicator(const World& world, MPI_Comm comm) : comm_(comm), always_(world.always()) {
  int inter = 0;
  check_mpi(PMPI_Comm_test_inter(comm, &inter));
  check_mpi(PMPI_Comm_rank(comm, &rank_));
  check_mpi(PMPI_Comm_size(comm, &ranks_));
  const auto hosts = inter == 0 && ranks_ > 1 ? world.hosts_of(comm) : std::nullopt;
  if (!hosts || (on_one_host(*hosts) && !always_)) {
    return;
  }
  try {
    placement_ = world.hosts().place(*hosts);
    rival_.emplace(placement_);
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

int Communicator::run(const Call& call, const std::function<int()>& by_mpi) {
  if (!rival_ || call.root >= ranks_) {
    return by_mpi();
  }
  const Bytes size(bytes_of(call.count, call.type) * (has_shards(call.collective) ? ranks_ : 1));
  const Class kind{call.collective, call.root, Bytes(std::bit_floor(size.count()))};
  if (!worth_asking(kind)) {
    return by_mpi();
  }
  const std::optional<Arithmetic> arithmetic = examine(call, rank_);
  if (!unanimous(arithmetic ? 1 : 0, comm_) || !arithmetic) {
    tell(kind, "left to MPI for one call: some rank's datatype, operation or memory is not supported");
    return by_mpi();
  }
  if (!choices_.contains(kind)) {
    choices_.emplace(kind, choose(kind));
  }
  Choice& choice = choices_.at(kind);
  const double start = PMPI_Wtime();
  int status = MPI_SUCCESS;
  if (choice.trial.use_plan()) {
    execute(choice, call, size, *arithmetic);
    if (rank_ == 0 && is_verbose()) {
      explain(fmt::format("ran {} of {} bytes on {} ranks", to_string(call.collective), size.count(), ranks_));
    }
  } else {
    status = by_mpi();
  }
  if (choice.trial.is_open()) {
    record(kind, choice, (PMPI_Wtime() - start) / static_cast<double>(size.count()));
  }
  return status;
}

bool Communicator::worth_asking(const Class& kind) const {
  if (const auto known = choices_.find(kind); known != choices_.end()) {
    return known->second.trial.use_plan() || known->second.trial.is_open();
  }
  return (kind.root == 0 || choices_.size() < most_choices) &&
         (always_ ||
          rival_->rough_seconds(kind.collective, kind.least) >= least_votes_per_call * rival_->vote_seconds());
}

Communicator::Choice Communicator::choose(const Class& kind) {
  const std::uint64_t grain = widest_element * ranks_;
  const Bytes size((kind.least.count() + grain - 1) / grain * grain);
  // A reduction gets no trial, and MPI picks its algorithm by size and not by the network, so it may pick the worse.
  const double rival = std::max(rival_->seconds(kind.collective, size, kind.root),
                                reduces(kind.collective) ? rival_->halving_seconds(kind.collective, size) : 0);
  Choice choice;
  std::int64_t fingerprint = 0;
  std::string verdict;
  try {
    const Plan best = plan(placement_.topology, {.collective = kind.collective,
                                                 .size = size,
                                                 .ranks = placement_.ranks,
                                                 .root = static_cast<std::size_t>(kind.root),
                                                 .message_cost = mpi_message_cost,
                                                 .aggregation = false,
                                                 .time_limit = Duration(std::min(1.0, 10 * rival))});
    // No MPI runs an alltoall round a ring, so beating one shows nothing.
    const bool favourite =
        kind.collective != Collective::alltoall && (best.seconds + rival_->vote_seconds()) * expected_gain < rival;
    // The order of a sum shows in its last bits, so no clock may choose it.
    choice.trial = always_ || reduces(kind.collective)
                       ? Trial::decided(always_ || favourite)
                       : Trial::open(favourite, best.seconds / static_cast<double>(size.count()));
    if (choice.trial.use_plan() || choice.trial.is_open()) {
      choice.share = best.schedule_for(rank_);
    }
    verdict = fmt::format("{}: {} should take {}, and an algorithm blind to the network {}",
                          choice.trial.is_open()    ? "on trial"
                          : choice.trial.use_plan() ? "taken over"
                                                    : "left to MPI",
                          best.algorithm, to_string(Duration(best.seconds)), to_string(Duration(rival)));
    fingerprint = static_cast<std::int64_t>((std::bit_cast<std::uint64_t>(best.seconds) + best.steps) / 2) + 1;
  } catch (const std::exception& error) {
    verdict = fmt::format("left to MPI: {}", error.what());
  }
  if (!unanimous(fingerprint, comm_)) {
    tell(kind, fingerprint == 0 ? verdict : "left to MPI: not every rank could make the same plan");
    return {};
  }
  tell(kind, verdict);
  return choice;
}

void Communicator::execute(const Choice& choice, const Call& call, Bytes size, Arithmetic arithmetic) {
  if (private_ == MPI_COMM_NULL) {
    // MPI_Comm_dup would run the copy callbacks of the program's attributes.
    check_mpi(PMPI_Comm_split(comm_, 0, rank_, &private_));
    check_mpi(PMPI_Comm_set_errhandler(private_, MPI_ERRORS_RETURN));
  }
  auto found = std::find_if(prepared_.begin(), prepared_.end(), [&](const Prepared& prepared) {
    return prepared.choice == &choice && prepared.size == size;
  });
  if (found == prepared_.end()) {
    if (prepared_.size() == most_executors) {
      prepared_.pop_back();
    }
    prepared_.push_front({&choice, size, Executor(resized(choice.share, size), private_)});
    found = prepared_.begin();
  }
  found->executor.run(call.send, call.receive, arithmetic.type, arithmetic.reduction);
}

void Communicator::record(const Class& kind, Choice& choice, double seconds_per_byte) {
  check_mpi(PMPI_Allreduce(MPI_IN_PLACE, &seconds_per_byte, 1, MPI_DOUBLE, MPI_MAX, comm_));
  choice.trial.record(seconds_per_byte);
  if (!choice.trial.is_open()) {
    tell(kind, choice.trial.use_plan() ? "taken over: it was faster than MPI" : "left to MPI: it was fast enough");
  }
}

void Communicator::tell(const Class& kind, std::string_view what) const {
  if (rank_ == 0 && is_verbose()) {
    const bool rooted = kind.collective == Collective::broadcast || kind.collective == Collective::reduce;
    explain(fmt::format("{} from {} on {} ranks{} {}", to_string(kind.collective), to_string(kind.least), ranks_,
                        rooted ? fmt::format(", root {},", kind.root) : "", what));
  }
}

}  // namespace topoplan::preload
