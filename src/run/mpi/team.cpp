#include "run/mpi/team.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdint>
#include <limits>
#include <new>

namespace topoplan::run::mpi {
namespace {

int count_of(std::uint64_t bytes) {
  if (bytes > std::numeric_limits<int>::max()) {
    throw SharedError("the ranks have more than 2 GiB of text to share");
  }
  return static_cast<int>(bytes);
}

}  // namespace

Team::Team(MPI_Comm communicator) {
  int joins_two_groups = 0;
  if (communicator == MPI_COMM_NULL || MPI_Comm_test_inter(communicator, &joins_two_groups) != MPI_SUCCESS ||
      joins_two_groups != 0 || MPI_Comm_dup(communicator, &communicator_) != MPI_SUCCESS) {
    throw Error("this needs a valid intracommunicator");
  }
  MPI_Comm_set_errhandler(communicator_, MPI_ERRORS_ARE_FATAL);
  MPI_Comm_rank(communicator_, &rank_);
  MPI_Comm_size(communicator_, &size_);
}

Team::~Team() { MPI_Comm_free(&communicator_); }

std::string Team::broadcast(std::string text, int root) const {
  std::uint64_t length = text.size();
  MPI_Bcast(&length, 1, MPI_UINT64_T, root, communicator_);
  text.resize(count_of(length));
  MPI_Bcast(text.data(), count_of(length), MPI_CHAR, root, communicator_);
  return text;
}

std::vector<std::string> Team::gather(const std::string& text) const {
  const std::uint64_t length = text.size();
  std::vector<std::uint64_t> lengths(size_);
  MPI_Allgather(&length, 1, MPI_UINT64_T, lengths.data(), 1, MPI_UINT64_T, communicator_);
  std::vector<int> counts;
  std::vector<int> starts{0};
  for (const std::uint64_t each : lengths) {
    counts.push_back(count_of(each));
    starts.push_back(count_of(starts.back() + each));
  }
  std::string all(starts.back(), '\0');
  MPI_Allgatherv(text.data(), counts[rank_], MPI_CHAR, all.data(), counts.data(), starts.data(), MPI_CHAR,
                 communicator_);
  std::vector<std::string> texts(size_);
  for (int rank = 0; rank < size_; ++rank) {
    texts[rank] = all.substr(starts[rank], counts[rank]);
  }
  return texts;
}

std::vector<std::string> Team::hostnames() const {
  std::array<char, MPI_MAX_PROCESSOR_NAME + 1> name{};
  int length = 0;
  MPI_Get_processor_name(name.data(), &length);
  return gather(name.data());
}

void Team::together(const std::function<void()>& work) const {
  std::string message;
  int first_failed = rank_;
  try {
    work();
    first_failed = size_;
  } catch (const std::bad_alloc&) {
    message = "out of memory";
  } catch (const std::exception& error) {
    message = error.what();
  }
  MPI_Allreduce(MPI_IN_PLACE, &first_failed, 1, MPI_INT, MPI_MIN, communicator_);
  if (first_failed < size_) {
    message = broadcast(message, first_failed);
    throw SharedError(first_failed == 0 ? message : fmt::format("rank {}: {}", first_failed, message));
  }
}

void Team::on_leader(const std::function<void()>& work) const {
  together([&] {
    if (leads()) {
      work();
    }
  });
}

}  // namespace topoplan::run::mpi
