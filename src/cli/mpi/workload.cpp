#include "cli/mpi/workload.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace topoplan::cli::mpi {
namespace {

// An input is a term of the rank plus a term of the place, each from 1 to 64. Sums over 100,000 ranks are then exact in
// any order, and known without adding them up.
std::uint64_t term(std::uint64_t seed) { return 1 + scramble(seed + 1) % 64; }
std::uint64_t rank_term(std::size_t rank) { return 1 + rank % 61; }
float input_at(std::size_t rank, std::size_t place) { return static_cast<float>(rank_term(rank) + term(place)); }

float sum_at(std::size_t rank_count, std::size_t place) {
  const std::uint64_t rounds = rank_count / 61;
  const std::uint64_t rest = rank_count % 61;
  const std::uint64_t rank_terms = rounds * (61 * 62 / 2) + rest * (rest + 1) / 2;
  return static_cast<float>(rank_terms + rank_count * term(place));
}

}  // namespace

Workload::Workload(const run::mpi::Team& team, Collective collective, Bytes size, int root)
    : team_(team),
      collective_(collective),
      root_(root),
      count_(size.count() / sizeof(float)),
      shard_(count_ / team.size()),
      input_(collective == Collective::allgather ? shard_ : count_),
      output_(collective == Collective::reducescatter ? shard_ : count_) {
  for (std::size_t place = 0; place < input_.size(); ++place) {
    input_[place] = input_at(team.rank(), place);
  }
}

void Workload::reset() {
  if (collective_ == Collective::broadcast && team_.rank() == root_) {
    output_ = input_;
  } else {
    std::fill(output_.begin(), output_.end(), -1.0F);
  }
}

void Workload::run(Executor& executor) {
  executor.run(input_.data(), output_.data(), ElementType::float32, Reduction::sum);
}

void Workload::run_with_mpi() {
  const int count = static_cast<int>(count_);
  const int shard = static_cast<int>(shard_);
  MPI_Comm all = team_.communicator();
  switch (collective_) {
    case Collective::allreduce:
      PMPI_Allreduce(input_.data(), output_.data(), count, MPI_FLOAT, MPI_SUM, all);
      break;
    case Collective::allgather:
      PMPI_Allgather(input_.data(), shard, MPI_FLOAT, output_.data(), shard, MPI_FLOAT, all);
      break;
    case Collective::reducescatter:
      PMPI_Reduce_scatter_block(input_.data(), output_.data(), shard, MPI_FLOAT, MPI_SUM, all);
      break;
    case Collective::broadcast:
      PMPI_Bcast(output_.data(), count, MPI_FLOAT, root_, all);
      break;
    case Collective::reduce:
      PMPI_Reduce(input_.data(), output_.data(), count, MPI_FLOAT, MPI_SUM, root_, all);
      break;
    case Collective::alltoall:
      PMPI_Alltoall(input_.data(), shard, MPI_FLOAT, output_.data(), shard, MPI_FLOAT, all);
      break;
  }
}

float Workload::expected(std::size_t place) const {
  const std::size_t own_shard = team_.rank() * shard_;
  switch (collective_) {
    case Collective::allgather:
      return input_at(place / shard_, place % shard_);
    case Collective::reducescatter:
      return sum_at(team_.size(), own_shard + place);
    case Collective::broadcast:
      return input_at(root_, place);
    case Collective::alltoall:
      return input_at(place / shard_, own_shard + place % shard_);
    default:
      return sum_at(team_.size(), place);
  }
}

std::uint64_t Workload::wrong_elements() const {
  if (collective_ == Collective::reduce && team_.rank() != root_) {
    return 0;
  }
  std::uint64_t wrong = 0;
  for (std::size_t place = 0; place < output_.size(); ++place) {
    wrong += output_[place] == expected(place) ? 0 : 1;
  }
  return wrong;
}

}  // namespace topoplan::cli::mpi
