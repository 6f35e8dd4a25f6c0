// The ranks of a communicator acting as one: they share texts, and fail together.
#pragma once

#include <mpi.h>

#include <functional>
#include <string>
#include <vector>

#include "topoplan/error.hpp"

namespace topoplan::run::mpi {

/// An Error that every rank is throwing, so that none is left waiting.
class SharedError : public Error {
 public:
  using Error::Error;
};

/// Owns a duplicate of the communicator, on which a failure of MPI itself ends the job. All calls are collective.
class Team {
 public:
  explicit Team(MPI_Comm communicator);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  [[nodiscard]] MPI_Comm communicator() const { return communicator_; }
  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }
  [[nodiscard]] bool leads() const { return rank_ == 0; }

  /// The root's text.
  [[nodiscard]] std::string broadcast(std::string text, int root = 0) const;
  /// Every rank's text.
  [[nodiscard]] std::vector<std::string> gather(const std::string& text) const;
  /// Of every rank.
  [[nodiscard]] std::vector<std::string> hostnames() const;

  /// Runs work that leaves no rank waiting for it. If it throws anywhere, all throw the lowest such rank's message.
  void together(const std::function<void()>& work) const;
  /// The same for work that only rank 0 does.
  void on_leader(const std::function<void()>& work) const;

 private:
  MPI_Comm communicator_ = MPI_COMM_NULL;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace topoplan::run::mpi
