#include "run/preload/traffic.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

#include "run/mpi/mpi_check.hpp"

namespace topoplan::run::preload {

Traffic::Traffic(const Schedule& share, int rank) : sent_(share.ranks.size()), received_(share.ranks.size()) {
  std::unordered_map<NodeIndex, std::size_t> rank_of;
  for (const NodeIndex node : share.ranks) {
    rank_of.emplace(node, rank_of.size());
  }
  for (const Step& step : share.steps) {
    const std::vector<NodeIndex>& route = share.routes[step.route];
    if (route.front() != route.back()) {
      const bool sends = route.front() == share.ranks[rank];
      (sends ? sent_ : received_)[rank_of.at(sends ? route.back() : route.front())] += step.bytes;
    }
  }
  for (std::vector<std::size_t>* amounts : {&sent_, &received_}) {
    for (std::size_t& amount : *amounts) {
      amount = std::min<std::size_t>(amount / sizeof(std::uint64_t), std::numeric_limits<int>::max());
    }
  }
  source_.resize(std::ranges::max(sent_));
  sink_.resize(std::reduce(received_.begin(), received_.end()));
}

void Traffic::run(MPI_Comm comm) {
  std::vector<MPI_Request> requests;
  std::uint64_t* room = sink_.data();
  for (int peer = 0; peer < std::ssize(sent_); ++peer) {
    if (received_[peer] > 0) {
      mpi::check_mpi(
          PMPI_Irecv(room, static_cast<int>(received_[peer]), MPI_UINT64_T, peer, 0, comm, &requests.emplace_back()));
      room += received_[peer];
    }
    if (sent_[peer] > 0) {
      mpi::check_mpi(PMPI_Isend(source_.data(), static_cast<int>(sent_[peer]), MPI_UINT64_T, peer, 0, comm,
                                &requests.emplace_back()));
    }
  }
  for (MPI_Request& request : requests) {
    mpi::check_mpi(PMPI_Wait(&request, MPI_STATUS_IGNORE));
  }
}

}  // namespace topoplan::run::preload
