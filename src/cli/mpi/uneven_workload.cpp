#include "cli/mpi/uneven_workload.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>

#include "base/random.hpp"

namespace topoplan::cli::mpi {

UnevenWorkload::UnevenWorkload(const run::mpi::Team& team, const Schedule& schedule)
    : team_(team), sent_{std::vector<int>(team.size()), std::vector<int>(team.size())}, received_(sent_) {
  if (schedule.size.count() > std::numeric_limits<int>::max()) {
    throw Error(fmt::format("a rank sends or receives {}, but MPI_Alltoallv, which is timed too, takes less than 2 GiB",
                            to_string(schedule.size)));
  }
  const auto rank = static_cast<std::uint32_t>(team.rank());
  std::uint64_t offset = 0;
  for (const auto& [from, to, bytes] : schedule.blocks) {
    // Each byte is made from its place in the whole vector.
    const auto add = [&, count = bytes.count()](int& counted, std::vector<std::uint8_t>& buffer) {
      counted = static_cast<int>(count);
      for (std::uint64_t place = offset; place < offset + count; ++place) {
        buffer.push_back(static_cast<std::uint8_t>(scramble(place + 1)));
      }
    };
    if (from == rank) {
      add(sent_.counts[to], input_);
    }
    if (to == rank) {
      add(received_.counts[from], answer_);
    }
    offset += bytes.count();
  }
  for (Layout* layout : {&sent_, &received_}) {
    std::exclusive_scan(layout->counts.begin(), layout->counts.end(), layout->starts.begin(), 0);
  }
  output_.resize(answer_.size());
}

void UnevenWorkload::reset() {
  std::ranges::transform(answer_, output_.begin(), [](std::uint8_t byte) { return static_cast<std::uint8_t>(~byte); });
}

void UnevenWorkload::run_with_mpi() {
  PMPI_Alltoallv(input_.data(), sent_.counts.data(), sent_.starts.data(), MPI_BYTE, output_.data(),
                 received_.counts.data(), received_.starts.data(), MPI_BYTE, team_.communicator());
}

std::uint64_t UnevenWorkload::wrong_elements() const {
  return std::inner_product(output_.begin(), output_.end(), answer_.begin(), std::uint64_t{0}, std::plus(),
                            std::not_equal_to());
}

}  // namespace topoplan::cli::mpi
